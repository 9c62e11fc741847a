package dev.muster;

import dev.muster.internal.deployment.Deployment;
import dev.muster.internal.deployment.DeploymentReport;
import dev.muster.internal.mapping.GridMapping;
import dev.muster.internal.mapping.MappingCheck;
import dev.muster.internal.mapping.NodeCrossings;
import dev.muster.internal.partition.SmPartitioner;
import dev.muster.internal.topology.PipelinePlanning;
import dev.muster.internal.topology.StageTopology;
import dev.muster.mapping.Axis;
import dev.muster.mapping.ContextSettings;
import dev.muster.mapping.Mapping;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.partition.Gpu;
import dev.muster.partition.PartitionPlan;
import dev.muster.partition.PartitionRequest;
import dev.muster.partition.StreamPartitioner;
import dev.muster.provider.PlanException;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.ProcessMap;
import dev.muster.topology.ProcessTopology;
import dev.muster.topology.Stage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A resolved deployment: either one sharded model or a pipeline, and possibly a division of each GPU between prefill
 * and decode. Immutable, and the same on every rank.
 *
 * {@snippet :
 * Plan plan = Plan.builder().worldSize(8).size(Axis.ATTENTION_TP, 2).size(Axis.MOE_EP, 4).build();
 * }
 */
public final class Plan {
    private final Optional<RankMap> mapping;
    private final Optional<ProcessMap> topology;
    private final Optional<PartitionPlan> partitions;
    private final Optional<Gpu> gpu;
    private final ContextSettings contextParallel;
    private final List<String> warnings;

    /**
     * The fingerprint, computed on first use. Threads may race to do so, since a string is safe to publish that way.
     */
    private @Nullable String fingerprint;

    private Plan(
            Optional<RankMap> mapping,
            Optional<ProcessMap> topology,
            Optional<PartitionPlan> partitions,
            Optional<Gpu> gpu,
            ContextSettings contextParallel,
            List<String> readerWarnings) {
        this.mapping = mapping;
        this.topology = topology;
        this.partitions = partitions;
        this.gpu = gpu;
        this.contextParallel = contextParallel;
        List<String> all = new ArrayList<>(readerWarnings);
        mapping.map(NodeCrossings::warnings).ifPresent(all::addAll);
        topology.map(ProcessMap::warnings).ifPresent(all::addAll);
        partitions.map(PartitionPlan::warnings).ifPresent(all::addAll);
        this.warnings = List.copyOf(all);
    }

    /** Returns a builder with nothing described, which gives a world of one rank. */
    public static Builder builder() {
        return new Builder();
    }

    static Plan read(List<Path> files) {
        return builder().files(files).build();
    }

    /** Returns the groups, nodes and GPUs of the ranks, if this is the plan of one sharded model. */
    public Optional<RankMap> mapping() {
        return mapping;
    }

    /** Returns the processes, if this is the plan of a pipeline. */
    public Optional<ProcessMap> topology() {
        return topology;
    }

    /** Returns the divisions of each GPU between prefill and decode, if they were asked for. */
    public Optional<PartitionPlan> partitions() {
        return partitions;
    }

    /** Returns the kind of GPU that the deployment runs on, if it was named or described. */
    public Optional<Gpu> gpu() {
        return gpu;
    }

    /** Returns the settings of context parallelism. Those not given are settled where each rank runs. */
    public ContextSettings contextParallel() {
        return contextParallel;
    }

    /** Returns the number of ranks: those of the model, or the processes of the pipeline, or else 1. */
    public int worldSize() {
        return mapping.map(RankMap::worldSize)
                .or(() -> topology.map(ProcessMap::worldSize))
                .orElse(1);
    }

    /** Returns what is allowed but probably not meant, one line each. */
    public List<String> warnings() {
        return warnings;
    }

    /**
     * Returns a digest of what was planned, in hexadecimal. It does not depend on how the plan was spelled, nor on
     * which sizes were inferred.
     */
    String fingerprint() {
        String digest = fingerprint;
        if (digest == null) {
            digest = PlanDigest.of(this);
            fingerprint = digest;
        }
        return digest;
    }

    @Override
    public String toString() {
        return "Plan[" + mapping.map(RankMap::toString).orElse("world_size=" + worldSize()) + "]";
    }

    /**
     * Describes a deployment by files, by calls or by both. Calls apply on top of the files, in the order made, when
     * the plan is built. Not safe for concurrent use.
     */
    public static final class Builder {
        private final List<Path> files = new ArrayList<>();
        private final List<Consumer<MappingRequest.Builder>> mapping = new ArrayList<>();
        private final List<Consumer<PipelineRequest.Builder>> pipeline = new ArrayList<>();
        private final List<Consumer<PartitionRequest.Builder>> partitions = new ArrayList<>();
        private final List<Consumer<ContextSettings.Builder>> contextParallel = new ArrayList<>();
        private @Nullable Function<Deployment, Optional<Gpu>> gpu;
        private Supplier<Mapping> mapper = () -> Planners.find(Mapping.class, new GridMapping());
        private Supplier<ProcessTopology> placer = () -> Planners.find(ProcessTopology.class, new StageTopology());
        private Supplier<StreamPartitioner> partitioner =
                () -> Planners.find(StreamPartitioner.class, new SmPartitioner());

        private Builder() {}

        /** Adds deployment files, in YAML or JSON, which merge in order. */
        public Builder files(List<Path> paths) {
            files.addAll(List.copyOf(paths));
            return this;
        }

        /** Adds a deployment file, in YAML or JSON, on top of those added before. */
        public Builder file(Path path) {
            return files(List.of(path));
        }

        /** Sets the number of ranks of a sharded model. */
        public Builder worldSize(int ranks) {
            return mapping(request -> request.worldSize(ranks));
        }

        /** Sets the size of an axis of a sharded model. Those left out are inferred, but pp and dcp are 1. */
        public Builder size(Axis axis, int size) {
            return mapping(request -> request.size(axis, size));
        }

        /** Sets the number of layers in each pp stage, for a model that is not to be split evenly. */
        public Builder ppLayers(List<Integer> counts) {
            List<Integer> copy = List.copyOf(counts);
            return mapping(request -> request.ppLayers(copy));
        }

        /** Describes a sharded model and its cluster. */
        public Builder mapping(Consumer<MappingRequest.Builder> description) {
            mapping.add(description);
            return this;
        }

        /** Adds a stage to a pipeline, or replaces the one of the same name. */
        public Builder stage(Stage stage) {
            return pipeline(request -> request.stage(stage));
        }

        /** Describes a pipeline. */
        public Builder pipeline(Consumer<PipelineRequest.Builder> description) {
            pipeline.add(description);
            return this;
        }

        /** Asks for each GPU to be divided between prefill and decode, which needs the {@linkplain #gpu(Gpu) GPU}. */
        public Builder partitions(Consumer<PartitionRequest.Builder> description) {
            partitions.add(description);
            return this;
        }

        /** Says how the ranks of a cp group scan and exchange a sequence. */
        public Builder contextParallel(Consumer<ContextSettings.Builder> description) {
            contextParallel.add(description);
            return this;
        }

        /** Sets the kind of GPU, which partitions divide and budgets in bytes must fit. */
        public Builder gpu(Gpu device) {
            gpu = _ -> Optional.of(device);
            return this;
        }

        /** Sets the kind of GPU by the name of a {@linkplain Gpu#models() known model}. */
        public Builder gpu(String model) {
            gpu = deployment -> deployment.gpu(model);
            return this;
        }

        /** Uses this planner for a model, instead of the one of highest priority on the class path. */
        public Builder mappingPlanner(Mapping planner) {
            mapper = () -> planner;
            return this;
        }

        /** Uses this planner for a pipeline, instead of the one of highest priority on the class path. */
        public Builder topologyPlanner(ProcessTopology planner) {
            placer = () -> planner;
            return this;
        }

        /** Uses this planner for partitions, instead of the one of highest priority on the class path. */
        public Builder partitionPlanner(StreamPartitioner planner) {
            partitioner = () -> planner;
            return this;
        }

        /**
         * Reads the files and plans.
         *
         * @throws PlanException with all that is wrong with the deployment, by file and line, or if the heap is too small
         *     for it
         * @throws IllegalArgumentException if a call to this builder gave a value that is out of range
         */
        public Plan build() {
            try {
                return plan();
            } catch (OutOfMemoryError _) {
                // All that planning allocated is garbage by now.
                throw new PlanException(
                        "",
                        "the deployment is too large to plan in a heap of "
                                + (Runtime.getRuntime().maxMemory() >> 20)
                                + " MiB; raise the JVM's -Xmx (in MUSTER_JAVA_OPTS for the muster command), or plan fewer "
                                + "stages and replicas");
            }
        }

        private Plan plan() {
            Deployment deployment = Deployment.read(files);
            DeploymentReport report = deployment.report();
            Optional<MappingRequest> model = amend(deployment.mapping(), MappingRequest::builder, mapping)
                    .map(MappingRequest.Builder::build);
            Optional<PartitionRequest> divisions = amend(
                            deployment.partitions(partitions.isEmpty()), PartitionRequest::builder, partitions)
                    .map(PartitionRequest.Builder::build);
            ContextSettings.Builder context = deployment.contextParallel();
            contextParallel.forEach(call -> call.accept(context));
            Optional<Gpu> device = gpu == null ? deployment.gpu() : gpu.apply(deployment);
            Optional<PipelineRequest> stages = pipelineRequest(deployment.pipeline(), device);

            if (model.isPresent() && stages.isPresent()) {
                report.addUnlessSpoiled(
                        "stages",
                        "a deployment is either one model (cluster, parallelism) or a pipeline (stages), but this has "
                                + "both; remove one, and shard a stage with its tp_size");
            }
            if (divisions.isPresent() && gpu == null && !deployment.namesGpu()) {
                report.add("pdmux", "SM partitions depend on the GPU; name it, as with gpu: h100 or --gpu h100");
            }
            if (model.isEmpty() && stages.isEmpty() && divisions.isEmpty()) {
                deployment.explainNothingToPlan();
            }
            Optional<RankMap> ranks =
                    model.flatMap(request -> report.attempt(() -> MappingCheck.plan(mapper.get(), request)));
            deployment.compareWithPlan(ranks, stages);
            Supplier<Optional<PipelineRequest>> basicStages =
                    () -> deployment.basicPipeline().flatMap(basic -> pipelineRequest(Optional.of(basic), device));
            Plan plan = new Plan(
                    ranks,
                    stages.flatMap(request ->
                            report.attempt(() -> PipelinePlanning.plan(placer.get(), request, basicStages, report))),
                    divisions.flatMap(request -> device.flatMap(
                            known -> report.attempt(() -> partitioner.get().plan(known, request)))),
                    device,
                    context.build(),
                    report.warnings());
            report.throwIfAny();
            return plan;
        }

        private Optional<PipelineRequest> pipelineRequest(
                Optional<PipelineRequest.Builder> fromFiles, Optional<Gpu> device) {
            return amend(fromFiles, PipelineRequest::builder, pipeline).map(request -> {
                device.ifPresent(known -> known.memoryBytes().ifPresent(request::gpuMemoryBytes));
                return request.build();
            });
        }

        private static <B> Optional<B> amend(Optional<B> fromFiles, Supplier<B> blank, List<Consumer<B>> calls) {
            if (calls.isEmpty()) {
                return fromFiles;
            }
            B request = fromFiles.orElseGet(blank);
            calls.forEach(call -> call.accept(request));
            return Optional.of(request);
        }
    }
}
