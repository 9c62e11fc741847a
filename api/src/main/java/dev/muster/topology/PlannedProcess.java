package dev.muster.topology;

import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** One operating-system process of a pipeline. Immutable. */
public final class PlannedProcess {
    private final String name;
    private final List<String> stages;
    private final OptionalInt gpuId;
    private final List<Integer> runtimeGpuIds;
    private final OptionalDouble memoryFraction;
    private final OptionalLong memoryBytes;
    private final OptionalInt tpRank;
    private final OptionalInt replica;

    private PlannedProcess(Builder builder) {
        name = builder.name;
        stages = builder.stages;
        gpuId = builder.gpuId;
        runtimeGpuIds = builder.runtimeGpuIds;
        memoryFraction = builder.memoryFraction;
        memoryBytes = builder.memoryBytes;
        tpRank = builder.tpRank;
        replica = builder.replica;
    }

    /** Returns a builder, for a {@link ProcessTopology} to state its result with. */
    public static Builder builder(String name, List<String> stages) {
        return new Builder(name, stages);
    }

    /** Returns the name, which is unique in its pipeline. */
    public String name() {
        return name;
    }

    /** Returns the names of the stages that the process runs, in the pipeline's order. */
    public List<String> stages() {
        return stages;
    }

    /** Returns the process's GPU, if it has one. */
    public OptionalInt gpuId() {
        return gpuId;
    }

    /** Returns the GPUs of the workers that the process starts itself, or none. Its budget counts on each. */
    public List<Integer> runtimeGpuIds() {
        return runtimeGpuIds;
    }

    /** Returns the sum of the memory fractions of its GPU stages, if any of them states one. */
    public OptionalDouble memoryFraction() {
        return memoryFraction;
    }

    /** Returns the sum of the budgets that its GPU stages state in bytes, if any does. It adds to the fraction. */
    public OptionalLong memoryBytes() {
        return memoryBytes;
    }

    /** Returns the process's rank within its stage, if that is a TP stage. */
    public OptionalInt tpRank() {
        return tpRank;
    }

    /** Returns which copy this is, from 0, if there are several. */
    public OptionalInt replica() {
        return replica;
    }

    @Override
    public String toString() {
        return name + stages;
    }

    /** Builds a process. A value out of range is an {@link IllegalArgumentException}. Not safe for concurrent use. */
    public static final class Builder {
        private final String name;
        private final List<String> stages;
        private OptionalInt gpuId = OptionalInt.empty();
        private List<Integer> runtimeGpuIds = List.of();
        private OptionalDouble memoryFraction = OptionalDouble.empty();
        private OptionalLong memoryBytes = OptionalLong.empty();
        private OptionalInt tpRank = OptionalInt.empty();
        private OptionalInt replica = OptionalInt.empty();

        private Builder(String name, List<String> stages) {
            if (name.isBlank() || stages.isEmpty()) {
                throw new IllegalArgumentException("a process needs a name and at least one stage");
            }
            this.name = name;
            this.stages = List.copyOf(stages);
        }

        /** Puts the process on a GPU. */
        public Builder gpuId(int id) {
            gpuId = OptionalInt.of(TopologyChecks.atLeast("gpuId", 0, id));
            return this;
        }

        /** Sets the GPUs of the workers that the process starts itself. */
        public Builder runtimeGpuIds(List<Integer> ids) {
            runtimeGpuIds = TopologyChecks.gpuIds(ids);
            return this;
        }

        /** Sets the share of its GPU's memory that the process may use. */
        public Builder memoryFraction(double fraction) {
            if (!(fraction > 0 && Double.isFinite(fraction))) {
                throw new IllegalArgumentException("memoryFraction=" + fraction + " must be above 0");
            }
            memoryFraction = OptionalDouble.of(fraction);
            return this;
        }

        /** Sets the bytes of its GPU's memory that the process may use, on top of any share. */
        public Builder memoryBytes(long bytes) {
            if (bytes < 1) {
                throw new IllegalArgumentException("memoryBytes=" + bytes + " must be above 0");
            }
            memoryBytes = OptionalLong.of(bytes);
            return this;
        }

        /** Makes the process one rank of a TP stage. */
        public Builder tpRank(int rank) {
            tpRank = OptionalInt.of(TopologyChecks.atLeast("tpRank", 0, rank));
            return this;
        }

        /** Makes the process one of several copies. */
        public Builder replica(int index) {
            replica = OptionalInt.of(TopologyChecks.atLeast("replica", 0, index));
            return this;
        }

        /** Returns the process. */
        public PlannedProcess build() {
            return new PlannedProcess(this);
        }
    }
}
