package dev.muster.internal.deployment;

import dev.muster.internal.limits.Limits;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Layer;
import dev.muster.mapping.MappingRequest;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.stream.Stream;

/** {@code cluster} and {@code parallelism}: one sharded model. */
final class MappingSection implements DeploymentSection {
    private static final List<String> CLUSTER =
            List.of("world_size", "nnodes", "nprocs_per_node", "base_gpu_id", "gpu_id_step");
    private static final List<String> PARALLELISM = Stream.concat(
                    SectionKeys.LAYERS.stream(), Stream.of("pp", "pp_layers"))
            .toList();

    private final DeploymentReport report;
    private final Map<String, Consumer<MappingRequest.Builder>> settings = new LinkedHashMap<>();

    MappingSection(DeploymentReport report) {
        this.report = report;
    }

    @Override
    public List<String> keys() {
        return List.of("cluster", "parallelism");
    }

    @Override
    public void read(SectionKeys file) {
        file.read("cluster", this::readCluster);
        file.read("parallelism", this::readParallelism);
    }

    Optional<MappingRequest.Builder> request() {
        MappingRequest.Builder request = MappingRequest.builder();
        settings.values().forEach(setting -> setting.accept(request));
        return settings.isEmpty() ? Optional.empty() : Optional.of(request);
    }

    private void readCluster(YamlField section) {
        SectionKeys cluster = SectionKeys.only(section, CLUSTER);
        cluster.read("world_size", field -> set(field, 1, MappingRequest.Builder::worldSize));
        cluster.read("nnodes", field -> set(field, 1, MappingRequest.Builder::nodeCount));
        cluster.read("nprocs_per_node", field -> set(field, 1, MappingRequest.Builder::ranksPerNode));
        cluster.read("base_gpu_id", field -> set(field, 0, MappingRequest.Builder::baseGpuId));
        cluster.read("gpu_id_step", field -> set(field, 1, MappingRequest.Builder::gpuIdStep));
        boolean worldUnreadable = cluster.get("world_size")
                .map(field -> !field.isNull() && !settings.containsKey(field.path()))
                .orElse(!section.isMap() && !section.isEmpty());
        if (worldUnreadable) {
            keys().forEach(report::markUnreadable);
        }
    }

    private void readParallelism(YamlField section) {
        SectionKeys layers = SectionKeys.only(section, PARALLELISM);
        layers.read("pp", field -> setSize(field, Axis.PP));
        layers.read("pp_layers", this::readPpLayers);
        for (Layer layer : Layer.values()) {
            layers.read(layer.key(), field -> readLayer(layer, field));
        }
    }

    private void readLayer(Layer layer, YamlField section) {
        List<Axis> axes = new ArrayList<>(layer.axes());
        if (layer == Layer.ATTENTION) {
            axes.add(Axis.ATTENTION_DCP);
        }
        SectionKeys sizes =
                SectionKeys.only(section, axes.stream().map(Axis::keyInLayer).toList());
        for (Axis axis : axes) {
            sizes.read(axis.keyInLayer(), field -> setSize(field, axis));
        }
    }

    private void readPpLayers(YamlField field) {
        settings.remove(field.path());
        field.integers(1, Limits.MAX_WORLD_SIZE)
                .ifPresent(counts -> settings.put(field.path(), request -> request.ppLayers(counts)));
        if (report.isSpoiled(field.path())) {
            report.markUnreadable("parallelism"); // Its length may stand for pp.
        }
    }

    private void setSize(YamlField field, Axis axis) {
        set(field, 1, (request, size) -> request.size(axis, size));
        if (axis == Axis.PP && report.isSpoiled(field.path())) {
            report.markUnreadable("parallelism"); // Every other size divides what pp leaves.
        }
    }

    private void set(YamlField field, int min, ObjIntConsumer<MappingRequest.Builder> setter) {
        settings.remove(field.path());
        field.integer(min, Limits.MAX_WORLD_SIZE)
                .ifPresent(value -> settings.put(field.path(), request -> setter.accept(request, value)));
    }
}
