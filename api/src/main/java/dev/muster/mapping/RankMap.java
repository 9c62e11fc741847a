package dev.muster.mapping;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The groups, node and GPU of every rank. It belongs to no rank, so it can be used before a process knows its own.
 * Immutable; a rank outside the world is an {@link IllegalArgumentException}.
 *
 * <p>Each {@link Layer} arranges the ranks in a grid whose first axis varies fastest. With attention tp 2, cp 2 and dp
 * 2, rank 5 is in the tp group [4, 5], the cp group [5, 7] and the dp group [1, 5]. Nodes hold consecutive ranks.
 */
public final class RankMap {
    /** A count that describes the cluster. Later releases may add constants. */
    public enum ClusterSize {
        /** {@link RankMap#worldSize()}. */
        WORLD_SIZE("world_size"),
        /** {@link RankMap#nodeCount()}. */
        NODE_COUNT("nnodes"),
        /** {@link RankMap#ranksPerNode()}. */
        RANKS_PER_NODE("nprocs_per_node");

        private final String key;

        ClusterSize(String key) {
            this.key = key;
        }

        /** Returns the count's name in files and in JSON. */
        public String key() {
            return key;
        }
    }

    /** An axis in its layer's grid: how many cells a group has, and how far apart they are. */
    private record Extent(int size, int stride) {}

    private final int worldSize;
    private final int ranksPerNode;
    private final int baseGpuId;
    private final int gpuIdStep;
    private final Map<Axis, Extent> extents = new EnumMap<>(Axis.class);
    private final Map<Layer, RankOrder> orders;
    private final Set<Axis> inferredAxes;
    private final Set<ClusterSize> inferredCluster;

    private RankMap(Builder builder) {
        worldSize = builder.worldSize;
        ranksPerNode = builder.ranksPerNode;
        baseGpuId = builder.baseGpuId;
        gpuIdStep = builder.gpuIdStep;
        orders = new EnumMap<>(builder.orders);
        inferredAxes = EnumSet.copyOf(builder.inferredAxes);
        inferredCluster = EnumSet.copyOf(builder.inferredCluster);
        for (Layer layer : Layer.values()) {
            int ranks = layer == Layer.VISION ? size(Axis.ATTENTION_TP) : worldSize;
            long stride = 1;
            for (Axis axis : layer.axes()) {
                int size = builder.sizes.getOrDefault(axis, 1);
                extents.put(axis, new Extent(size, (int) stride));
                stride *= size;
            }
            if (stride != ranks) {
                throw new IllegalArgumentException(describe(layer) + " must multiply to " + ranks);
            }
        }
        extents.put(Axis.MOE_TP_EP, new Extent(size(Axis.MOE_TP) * size(Axis.MOE_EP), 1));
        if (baseGpuId + (ranksPerNode - 1L) * gpuIdStep > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("GPU ids from " + baseGpuId + " in steps of " + gpuIdStep + " overflow");
        }
    }

    /** Returns a builder, for a {@link Mapping} to state its result with. */
    public static Builder builder(int worldSize) {
        return new Builder(worldSize);
    }

    /** Returns the number of ranks. */
    public int worldSize() {
        return worldSize;
    }

    /** Returns the number of nodes. */
    public int nodeCount() {
        return worldSize / ranksPerNode;
    }

    /** Returns the number of ranks on each node. */
    public int ranksPerNode() {
        return ranksPerNode;
    }

    /** Returns the number of ranks in each of the axis's groups; 1 where the layer is not sharded that way. */
    public int size(Axis axis) {
        return extent(axis).size();
    }

    /** Returns the rank's position in its group, which is its rank in that group's communicator. */
    public int index(Axis axis, int rank) {
        Extent extent = extent(axis);
        return cell(axis, rank) / extent.stride() % extent.size();
    }

    /** Returns the world ranks of the rank's group, in the order of their {@linkplain #index indices}. */
    public List<Integer> group(Axis axis, int rank) {
        return groupFrom(
                axis, cell(axis, rank) - index(axis, rank) * extent(axis).stride());
    }

    /** Returns all groups of the axis in grid order; each rank is in exactly one. */
    public List<List<Integer>> groups(Axis axis) {
        int size = size(axis);
        int stride = extent(axis).stride();
        return new ComputedList<>(worldSize / size, n -> groupFrom(axis, n / stride * stride * size + n % stride));
    }

    /** Returns the index of the rank's node. */
    public int nodeRank(int rank) {
        return checkRank(rank) / ranksPerNode;
    }

    /** Returns the rank's index within its node. */
    public int localRank(int rank) {
        return checkRank(rank) % ranksPerNode;
    }

    /** Returns the rank's GPU on its node. */
    public int gpuId(int rank) {
        return baseGpuId + localRank(rank) * gpuIdStep;
    }

    /**
     * Returns the rank's slot in a table with one entry for each attention dp and tp index, tp varying fastest. The
     * ranks of a cp group share a slot.
     */
    public int scatterIndex(int rank) {
        return index(Axis.ATTENTION_DP, rank) * size(Axis.ATTENTION_TP) + index(Axis.ATTENTION_TP, rank);
    }

    /** Returns whether the planner chose the axis's size because the request left it out. */
    public boolean isInferred(Axis axis) {
        return inferredAxes.contains(axis);
    }

    /** Returns whether the planner chose the count because the request left it out. */
    public boolean isInferred(ClusterSize size) {
        return inferredCluster.contains(size);
    }

    @Override
    public String toString() {
        return "world_size=" + worldSize + " nnodes=" + nodeCount() + ", "
                + Arrays.stream(Layer.values()).map(this::describe).collect(joining(", "));
    }

    private String describe(Layer layer) {
        return layer.axes().stream()
                .map(axis -> axis.keyInLayer() + "=" + size(axis))
                .collect(joining(" ", layer.key() + " ", ""));
    }

    private Extent extent(Axis axis) {
        return requireNonNull(extents.get(axis), "axis");
    }

    private List<Integer> groupFrom(Axis axis, int firstCell) {
        int stride = extent(axis).stride();
        RankOrder order = orders.get(axis.layer());
        return new ComputedList<>(size(axis), index -> {
            int cell = firstCell + index * stride;
            return order == null ? cell : order.rank(cell);
        });
    }

    private int cell(Axis axis, int rank) {
        RankOrder order = orders.get(axis.layer());
        return order == null ? checkRank(rank) : order.cell(checkRank(rank));
    }

    private int checkRank(int rank) {
        if (rank < 0 || rank >= worldSize) {
            throw new IllegalArgumentException(
                    "rank " + rank + " is outside the world, whose ranks are 0 to " + (worldSize - 1));
        }
        return rank;
    }

    /**
     * Builds a rank map. It infers nothing: what does not fit is an {@link IllegalArgumentException}. Not safe for
     * concurrent use.
     */
    public static final class Builder {
        private final int worldSize;
        private int ranksPerNode;
        private int baseGpuId;
        private int gpuIdStep = 1;
        private final Map<Axis, Integer> sizes = new EnumMap<>(Axis.class);
        private final EnumMap<Layer, RankOrder> orders = new EnumMap<>(Layer.class);
        private final EnumSet<Axis> inferredAxes = EnumSet.noneOf(Axis.class);
        private final EnumSet<ClusterSize> inferredCluster = EnumSet.noneOf(ClusterSize.class);

        private Builder(int worldSize) {
            this.worldSize = Sizes.checkCount("worldSize", worldSize);
            this.ranksPerNode = worldSize;
        }

        /** Sets the number of ranks on each node; all are on one node unless set. */
        public Builder ranksPerNode(int ranks) {
            if (worldSize % Sizes.checkCount("ranksPerNode", ranks) != 0) {
                throw new IllegalArgumentException("ranksPerNode=" + ranks + " must divide worldSize=" + worldSize);
            }
            ranksPerNode = ranks;
            return this;
        }

        /** Gives local rank {@code n} the GPU {@code base + n * step}; GPU {@code n} unless set. */
        public Builder gpuIds(int base, int step) {
            baseGpuId = Sizes.checkGpuId(base);
            gpuIdStep = Sizes.checkCount("gpuIdStep", step);
            return this;
        }

        /** Sets the size of one of a {@linkplain Layer#axes() layer's axes}; 1 unless set. */
        public Builder size(Axis axis, int size) {
            sizes.put(axis, Sizes.checkSize(axis, size));
            return this;
        }

        /**
         * Fills the layer's grid with the ranks in this order instead of ascending, which can make any of its axes the
         * one that stays within a node. The vision encoder follows attention's order.
         */
        public Builder order(Layer layer, List<Integer> ranks) {
            if (layer == Layer.VISION) {
                throw new IllegalArgumentException("the vision encoder follows attention; set the order of ATTENTION");
            }
            RankOrder order = new RankOrder(ranks, worldSize);
            orders.put(layer, order);
            if (layer == Layer.ATTENTION) {
                orders.put(Layer.VISION, order);
            }
            return this;
        }

        /** Records that the planner chose the axis's size. */
        public Builder inferred(Axis axis) {
            inferredAxes.add(axis);
            return this;
        }

        /** Records that the planner chose the count. */
        public Builder inferred(ClusterSize size) {
            inferredCluster.add(size);
            return this;
        }

        /** Returns the map, once each layer's sizes multiply to the ranks that it is sharded over. */
        public RankMap build() {
            return new RankMap(this);
        }
    }
}
