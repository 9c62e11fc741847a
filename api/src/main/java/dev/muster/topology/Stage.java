package dev.muster.topology;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/** One step of a pipeline, and where its user wants it to run. Immutable. */
public final class Stage {
    private final String name;
    private final Optional<String> process;
    private final int tpSize;
    private final List<Integer> gpuIds;
    private final List<Integer> runtimeGpuIds;
    private final OptionalDouble memoryFraction;
    private final OptionalLong memoryBytes;

    private Stage(Builder builder) {
        name = builder.name;
        process = builder.process;
        tpSize = builder.tpSize;
        gpuIds = builder.gpuIds;
        runtimeGpuIds = builder.runtimeGpuIds;
        memoryFraction = builder.memoryFraction;
        memoryBytes = builder.memoryBytes;
    }

    /** Returns a builder for a CPU stage of one rank. */
    public static Builder builder(String name) {
        return new Builder(name);
    }

    /** Returns the name, which is unique in its pipeline. */
    public String name() {
        return name;
    }

    /** Returns the name of the stage's process or, for a TP stage, what its processes' names start with. */
    public Optional<String> process() {
        return process;
    }

    /** Returns the number of tensor-parallel ranks. Above 1, each is a process of its own. */
    public int tpSize() {
        return tpSize;
    }

    /** Returns the GPU of each rank, or none for a CPU stage. */
    public List<Integer> gpuIds() {
        return gpuIds;
    }

    /** Returns the GPUs of the workers that the stage starts itself, or none if it starts no workers. */
    public List<Integer> runtimeGpuIds() {
        return runtimeGpuIds;
    }

    /** Returns the share of its GPU's memory that each rank may use, if given. */
    public OptionalDouble memoryFraction() {
        return memoryFraction;
    }

    /** Returns the bytes of its GPU's memory that each rank may use, if they were given in place of a share. */
    public OptionalLong memoryBytes() {
        return memoryBytes;
    }

    /** Builds a stage. A value out of range is an {@link IllegalArgumentException}. Not safe for concurrent use. */
    public static final class Builder {
        private final String name;
        private Optional<String> process = Optional.empty();
        private int tpSize = 1;
        private List<Integer> gpuIds = List.of();
        private List<Integer> runtimeGpuIds = List.of();
        private OptionalDouble memoryFraction = OptionalDouble.empty();
        private OptionalLong memoryBytes = OptionalLong.empty();

        private Builder(String name) {
            this.name = TopologyChecks.name("a stage's name", name);
        }

        /** Names the stage's process, which a stage of one rank must do. Such stages share a process by name. */
        public Builder process(String name) {
            process = Optional.of(TopologyChecks.name("a process's name", name));
            return this;
        }

        /** Sets the number of tensor-parallel ranks. */
        public Builder tpSize(int ranks) {
            tpSize = TopologyChecks.atLeast("tpSize", 1, ranks);
            return this;
        }

        /** Sets the GPU of each rank. */
        public Builder gpuIds(int... ids) {
            gpuIds = TopologyChecks.gpuIds(Arrays.stream(ids).boxed().toList());
            return this;
        }

        /** Sets the GPUs of the workers that the stage starts itself. The stage's budget counts on each of them. */
        public Builder runtimeGpuIds(int... ids) {
            runtimeGpuIds = TopologyChecks.gpuIds(Arrays.stream(ids).boxed().toList());
            return this;
        }

        /** Sets the share of its GPU's memory that each rank may use, in place of a number of bytes. */
        public Builder memoryFraction(double fraction) {
            memoryFraction = OptionalDouble.of(TopologyChecks.fraction("memoryFraction", fraction));
            memoryBytes = OptionalLong.empty();
            return this;
        }

        /** Sets the bytes of its GPU's memory that each rank may use, in place of a share. */
        public Builder memoryBytes(long bytes) {
            memoryBytes = OptionalLong.of(TopologyChecks.bytes("memoryBytes", bytes));
            memoryFraction = OptionalDouble.empty();
            return this;
        }

        /** Returns the stage. */
        public Stage build() {
            return new Stage(this);
        }
    }
}
