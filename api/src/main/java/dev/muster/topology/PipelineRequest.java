package dev.muster.topology;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** The stages of a pipeline and the rules for placing them. Immutable. */
public final class PipelineRequest {
    private final List<Stage> stages;
    private final List<List<String>> fusedStages;
    private final Map<String, Replicas> replicas;
    private final boolean sharingNeedsFractions;
    private final double memoryLimit;
    private final OptionalLong gpuMemoryBytes;

    private PipelineRequest(Builder builder) {
        stages = List.copyOf(builder.stages.values());
        fusedStages = List.copyOf(builder.fusedStages);
        replicas = Collections.unmodifiableMap(new LinkedHashMap<>(builder.replicas));
        sharingNeedsFractions = builder.sharingNeedsFractions;
        memoryLimit = builder.memoryLimit;
        gpuMemoryBytes = builder.gpuMemoryBytes;
    }

    /** Returns a builder with no stages. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the stages in the order given. */
    public List<Stage> stages() {
        return stages;
    }

    /** Returns the lists of names of stages that must share a process, whichever processes they name. */
    public List<List<String>> fusedStages() {
        return fusedStages;
    }

    /** Returns the copies asked for, by the name of the process. */
    public Map<String, Replicas> replicas() {
        return replicas;
    }

    /** Returns whether every stage on a GPU that processes share must state its budget. */
    public boolean sharingNeedsFractions() {
        return sharingNeedsFractions;
    }

    /** Returns the most that the memory fractions on one GPU may add up to. */
    public double memoryLimit() {
        return memoryLimit;
    }

    /** Returns the memory of each GPU, if it is known. Budgets in bytes must fit it. */
    public OptionalLong gpuMemoryBytes() {
        return gpuMemoryBytes;
    }

    /** Builds a request. A value out of range is an {@link IllegalArgumentException}. Not safe for concurrent use. */
    public static final class Builder {
        private final Map<String, Stage> stages = new LinkedHashMap<>();
        private final List<List<String>> fusedStages = new ArrayList<>();
        private final Map<String, Replicas> replicas = new LinkedHashMap<>();
        private boolean sharingNeedsFractions = true;
        private double memoryLimit = 1;
        private OptionalLong gpuMemoryBytes = OptionalLong.empty();

        private Builder() {}

        /** Adds a stage, or replaces the one of the same name in its place. */
        public Builder stage(Stage stage) {
            stages.put(stage.name(), stage);
            return this;
        }

        /** Makes the named stages share a process. */
        public Builder fuse(List<String> stageNames) {
            fusedStages.add(List.copyOf(stageNames));
            return this;
        }

        /** Asks for copies of a process; a TP stage's processes are named without their {@code _tp} suffix. */
        public Builder replicate(String process, Replicas copies) {
            replicas.put(process, copies);
            return this;
        }

        /** Sets whether every stage on a shared GPU must state its budget; true unless set. */
        public Builder sharingNeedsFractions(boolean needed) {
            sharingNeedsFractions = needed;
            return this;
        }

        /** Sets the most that the memory fractions on one GPU may add up to; 1 unless set. */
        public Builder memoryLimit(double fraction) {
            memoryLimit = TopologyChecks.fraction("memoryLimit", fraction);
            return this;
        }

        /** Sets the memory of each GPU. A plan that names its GPU sets this itself. */
        public Builder gpuMemoryBytes(long bytes) {
            if (bytes < 1) {
                throw new IllegalArgumentException("gpuMemoryBytes=" + bytes + " must be above 0");
            }
            gpuMemoryBytes = OptionalLong.of(bytes);
            return this;
        }

        /** Returns the request. */
        public PipelineRequest build() {
            return new PipelineRequest(this);
        }
    }
}
