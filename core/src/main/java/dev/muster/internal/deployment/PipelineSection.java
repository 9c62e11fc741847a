package dev.muster.internal.deployment;

import dev.muster.internal.limits.Limits;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.Replicas;
import dev.muster.topology.Stage;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@code fused_stages}, {@code processes} and {@code placement}: how a pipeline's stages become processes. */
final class PipelineSection implements DeploymentSection {
    private static final String NEEDS_FRACTIONS = "require_memory_fraction_for_colocation";
    private static final String MEMORY_LIMIT = "max_total_gpu_memory_fraction_per_gpu";

    private final DeploymentReport report;
    private final Map<String, Replicas> replicas = new LinkedHashMap<>();
    private List<List<String>> fusedStages = List.of();
    private Optional<Boolean> needsFractions = Optional.empty();
    private Optional<Double> memoryLimit = Optional.empty();

    PipelineSection(DeploymentReport report) {
        this.report = report;
    }

    @Override
    public List<String> keys() {
        return List.of("fused_stages", "processes", "placement");
    }

    @Override
    public void read(SectionKeys file) {
        file.get("fused_stages").filter(field -> !field.isNull()).ifPresent(this::readFusedStages);
        file.read(
                "processes",
                field -> field.entries("a map of processes by name").forEach(this::readProcess));
        file.read("placement", this::readPlacement);
    }

    /** Returns the request, if there are stages or settings that need them. */
    Optional<PipelineRequest.Builder> request(List<Stage> stages) {
        if (stages.isEmpty()) {
            if (fusedStages.isEmpty() && replicas.isEmpty()) {
                return Optional.empty();
            }
            report.locateAt("stages", replicas.isEmpty() ? "fused_stages" : "processes");
        }
        PipelineRequest.Builder request = PipelineRequest.builder();
        stages.forEach(request::stage);
        fusedStages.forEach(request::fuse);
        replicas.forEach(request::replicate);
        needsFractions.ifPresent(request::sharingNeedsFractions);
        memoryLimit.ifPresent(request::memoryLimit);
        return Optional.of(request);
    }

    private void readFusedStages(YamlField list) {
        fusedStages = new ArrayList<>();
        for (YamlField row : list.items("a list of lists of stage names, such as [[encode, decode]]")) {
            fusedStages.add(row.at(row.path()).items("a list of stage names, as in [[encode, decode]]").stream()
                    .flatMap(name -> name.name().stream())
                    .toList());
        }
    }

    private void readProcess(String name, YamlField field) {
        SectionKeys process = SectionKeys.only(field.at(field.path()), List.of("num_replicas", "replica_devices"));
        Replicas before = replicas.getOrDefault(name, new Replicas(1, List.of()));
        int count = before.count();
        Optional<YamlField> countField = process.get("num_replicas");
        if (countField.isPresent()) {
            count = countField.get().integer(1, Limits.MAX_WORLD_SIZE).orElse(1);
            countField.get().standsFor(field.path());
        }
        List<Integer> gpuIds =
                process.get("replica_devices").map(PipelineSection::devices).orElse(before.gpuIds());
        replicas.put(name, new Replicas(count, gpuIds));
    }

    /** Takes one id, a text such as {@code 1,2}, a flat list, or one list for each replica of a TP stage. */
    private static List<Integer> devices(YamlField field) {
        if (!field.isList()) {
            return field.gpuIds().orElse(List.of());
        }
        return field.items("a list of GPU ids").stream()
                .flatMap(item -> item.renamed(field.path()).gpuIds().orElse(List.of()).stream())
                .toList();
    }

    private void readPlacement(YamlField section) {
        SectionKeys placement = SectionKeys.only(section, List.of(NEEDS_FRACTIONS, MEMORY_LIMIT));
        placement.read(NEEDS_FRACTIONS, field -> needsFractions = field.flag());
        placement.read(MEMORY_LIMIT, field -> memoryLimit = field.fraction());
    }
}
