package dev.muster.mapping;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/** The cluster and the parallel sizes that a user asked for; the planner infers the rest. Immutable. */
public final class MappingRequest {
    private final OptionalInt worldSize;
    private final OptionalInt nodeCount;
    private final OptionalInt ranksPerNode;
    private final int baseGpuId;
    private final int gpuIdStep;
    private final Map<Axis, Integer> sizes;
    private final List<Integer> ppLayers;

    private MappingRequest(Builder builder) {
        worldSize = builder.worldSize;
        nodeCount = builder.nodeCount;
        ranksPerNode = builder.ranksPerNode;
        baseGpuId = builder.baseGpuId;
        gpuIdStep = builder.gpuIdStep;
        sizes = Map.copyOf(builder.sizes);
        ppLayers = builder.ppLayers;
    }

    /** Returns a builder with nothing given. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the number of ranks, if given. */
    public OptionalInt worldSize() {
        return worldSize;
    }

    /** Returns the number of nodes, if given. */
    public OptionalInt nodeCount() {
        return nodeCount;
    }

    /** Returns the number of ranks on each node, if given. */
    public OptionalInt ranksPerNode() {
        return ranksPerNode;
    }

    /** Returns the GPU of each node's first rank. */
    public int baseGpuId() {
        return baseGpuId;
    }

    /** Returns the distance between the GPU ids of neighbouring ranks on a node. */
    public int gpuIdStep() {
        return gpuIdStep;
    }

    /** Returns the size of the axis's groups, if given. */
    public OptionalInt size(Axis axis) {
        Integer size = sizes.get(axis);
        return size == null ? OptionalInt.empty() : OptionalInt.of(size);
    }

    /** Returns the number of layers in each pp stage, or an empty list if they were not given. */
    public List<Integer> ppLayers() {
        return ppLayers;
    }

    /** Builds a request. A value out of range is an {@link IllegalArgumentException}. Not safe for concurrent use. */
    public static final class Builder {
        private OptionalInt worldSize = OptionalInt.empty();
        private OptionalInt nodeCount = OptionalInt.empty();
        private OptionalInt ranksPerNode = OptionalInt.empty();
        private int baseGpuId;
        private int gpuIdStep = 1;
        private final Map<Axis, Integer> sizes = new EnumMap<>(Axis.class);
        private List<Integer> ppLayers = List.of();

        private Builder() {}

        /** Sets the number of ranks: {@code world_size} in a file. */
        public Builder worldSize(int ranks) {
            worldSize = OptionalInt.of(SizeChecks.checkCount("worldSize", ranks));
            return this;
        }

        /** Sets the number of nodes: {@code nnodes} in a file. */
        public Builder nodeCount(int count) {
            nodeCount = OptionalInt.of(SizeChecks.checkCount("nodeCount", count));
            return this;
        }

        /** Sets the number of ranks on each node: {@code nprocs_per_node} in a file. */
        public Builder ranksPerNode(int ranks) {
            ranksPerNode = OptionalInt.of(SizeChecks.checkCount("ranksPerNode", ranks));
            return this;
        }

        /** Sets the GPU of each node's first rank; 0 unless set. */
        public Builder baseGpuId(int id) {
            baseGpuId = SizeChecks.checkGpuId(id);
            return this;
        }

        /** Sets the distance between the GPU ids of neighbouring ranks on a node; 1 unless set. */
        public Builder gpuIdStep(int step) {
            gpuIdStep = SizeChecks.checkCount("gpuIdStep", step);
            return this;
        }

        /** Sets the size of the groups of any axis but {@link Axis#MOE_TP_EP}, which follows from others. */
        public Builder size(Axis axis, int size) {
            sizes.put(axis, SizeChecks.checkSize(axis, size));
            return this;
        }

        /** Sets the number of layers in each pp stage: {@code pp_layers} in a file. An empty list unsets them. */
        public Builder ppLayers(List<Integer> counts) {
            ppLayers = SizeChecks.checkPpLayers(counts);
            return this;
        }

        /** Returns the request. */
        public MappingRequest build() {
            return new MappingRequest(this);
        }
    }
}
