package dev.muster.internal.deployment;

import static java.util.stream.Collectors.joining;

import dev.muster.mapping.ContextSettings;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.partition.Gpu;
import dev.muster.partition.PartitionRequest;
import dev.muster.topology.PipelineRequest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The merged content of deployment files, as requests to the planners that a program can still change. Not safe for
 * concurrent use.
 */
public final class Deployment {
    private final List<Path> files;
    private final DeploymentReport report;
    private final MappingSection mapping;
    private final GpuSection gpu;
    private final PartitionSection partitions;
    private final StagesSection stages;
    private final PipelineSection pipeline;
    private final ContextParallelSection contextParallel = new ContextParallelSection();
    private final EngineSettings engineSettings = new EngineSettings();
    private final List<DeploymentSection> sections;

    private Deployment(List<Path> files) {
        this.files = files;
        report = new DeploymentReport(files);
        mapping = new MappingSection(report);
        gpu = new GpuSection(report);
        partitions = new PartitionSection(report);
        stages = new StagesSection(report, engineSettings);
        pipeline = new PipelineSection(report);
        sections = List.of(mapping, gpu, partitions, stages, pipeline, contextParallel);
    }

    /** Reads and merges the files. Their problems wait in the {@link #report()} for those of the planners. */
    public static Deployment read(List<Path> files) {
        Deployment deployment = new Deployment(files);
        List<YamlValue.Entry> contents = files.stream()
                .flatMap(file -> YamlDocument.read(file, deployment.report).stream())
                .toList();
        if (contents.size() < files.size()) {
            deployment.report.throwIfAny(); // Merging without one of the files would find problems that are none.
        }
        contents.forEach(deployment::merge);
        return deployment;
    }

    /** Returns the problems so far. */
    public DeploymentReport report() {
        return report;
    }

    /** Returns the model, if the files describe one. */
    public Optional<MappingRequest.Builder> mapping() {
        return mapping.request();
    }

    /** Returns the pipeline, if the files describe one. */
    public Optional<PipelineRequest.Builder> pipeline() {
        return pipeline.request(stages.stages());
    }

    /** Returns the pipeline without {@code shared} and {@code total_reserve_bytes}, if these change it. */
    public Optional<PipelineRequest.Builder> basicPipeline() {
        return stages.basicStages().flatMap(pipeline::request);
    }

    /**
     * Returns the partitions, if the files ask for them.
     *
     * @param complete whether no program will add to what the files say
     */
    public Optional<PartitionRequest.Builder> partitions(boolean complete) {
        return partitions.request(complete);
    }

    /** Returns whether the files have a {@code gpu}, readable or not. */
    public boolean namesGpu() {
        return gpu.isGiven();
    }

    /** Returns the GPU, if the files describe one. */
    public Optional<Gpu> gpu() {
        return gpu.gpu();
    }

    /** Returns the GPU that this text names or describes, or reports why there is none. */
    public Optional<Gpu> gpu(String text) {
        return GpuSection.parse(text, report);
    }

    /** Returns the settings of {@code context_parallel} that were given. */
    public ContextSettings.Builder contextParallel() {
        return contextParallel.settings();
    }

    /** Warns of settings that contradict each other or what was planned from them. */
    public void compareWithPlan(Optional<RankMap> map, Optional<PipelineRequest> request) {
        request.ifPresent(planned -> stages.check(planned.gpuMemoryBytes()));
        engineSettings.warn(map, request.map(PipelineRequest::stages).orElse(List.of()), report);
    }

    /** Refuses files that leave their stages to their engine, and warns of any others; for a plan with no part. */
    public void explainNothingToPlan() {
        stages.refuseBareConfigClass();
        if (!files.isEmpty()) {
            report.warn(
                    "",
                    "there is nothing to plan in "
                            + files.stream().map(Path::toString).collect(joining(", "))
                            + "; add cluster, stages or pdmux");
        }
    }

    private void merge(YamlValue.Entry content) {
        List<String> known = new ArrayList<>();
        sections.forEach(section -> known.addAll(section.keys()));
        known.add("version");
        YamlField root = new YamlField("", content, report);
        SectionKeys file =
                isPdMultiplexingFile(root) ? SectionKeys.only(root, known) : SectionKeys.amongEngines(root, known);
        file.read("version", Deployment::checkVersion);
        sections.forEach(section -> section.read(file));
        engineSettings.readTop(root);
    }

    /**
     * Returns whether this is one of SGLang's PD-multiplexing files. Every key of such a file affects the partitions,
     * so an unknown key in it is an error.
     */
    private static boolean isPdMultiplexingFile(YamlField root) {
        return root.peek("stages").isEmpty()
                && PartitionSection.SETTINGS.stream()
                        .anyMatch(key -> root.peek(key).isPresent());
    }

    private static void checkVersion(YamlField field) {
        field.integer(0, Integer.MAX_VALUE)
                .filter(version -> version != 1)
                .ifPresent(version -> field.refuse("version " + version
                        + " is not known to this release of Muster; write version: 1, or upgrade"));
    }
}
