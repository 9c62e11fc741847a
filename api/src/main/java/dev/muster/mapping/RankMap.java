package dev.muster.mapping;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.muster.provider.PlanException;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/**
 * The groups, node and GPU of every rank. It belongs to no rank, so it can be used before a process knows its own.
 * Immutable; a rank outside the world is an {@link IllegalArgumentException}.
 *
 * <p>Each {@link Layer} arranges the ranks in a grid whose first axis varies fastest. With attention tp 2, cp 2 and dp
 * 2, rank 5 is in the tp group [4, 5], the cp group [5, 7] and the dp group [1, 5]. Nodes hold consecutive ranks.
 *
 * <p>{@link Axis#PP} varies slowest in every grid. With 8 ranks and pp 2, ranks 0 to 3 are pp stage 0 and ranks 4 to 7
 * are pp stage 1; a rank's stage is {@code index(Axis.PP, rank)}.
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
    private final List<Integer> ppLayers;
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
        ppLayers = builder.ppLayers;
        int stages = builder.divisor(Axis.PP, "worldSize", worldSize);
        extents.put(Axis.PP, new Extent(stages, worldSize / stages));
        for (Layer layer : Layer.values()) {
            int ranks = layer == Layer.VISION ? size(Axis.ATTENTION_TP) : worldSize / stages;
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
        int dcp = builder.divisor(Axis.ATTENTION_DCP, "attention.tp", size(Axis.ATTENTION_TP));
        extents.put(Axis.ATTENTION_DCP, new Extent(dcp, 1));
        checkPpStages();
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

    /** Returns the world rank that passes activations to this one, or nothing in the first pp stage. */
    public OptionalInt previousPeer(int rank) {
        return ppPeer(rank, -1);
    }

    /** Returns the world rank that this one passes activations to, or nothing in the last pp stage. */
    public OptionalInt nextPeer(int rank) {
        return ppPeer(rank, 1);
    }

    /** Returns the number of layers in each pp stage as {@code pp_layers} gave them, or else an empty list. */
    public List<Integer> ppLayers() {
        return ppLayers;
    }

    /**
     * Returns how many of a model's layers each pp stage holds. These are the {@link #ppLayers()} if they were given.
     * Otherwise the stages share equally, and the first ones take one more: 61 layers on 4 stages are 16, 15, 15, 15.
     *
     * @throws PlanException if the given counts do not sum to {@code layers}, or there are more stages than layers
     * @throws IllegalArgumentException if {@code layers} is not positive
     */
    public List<Integer> layerCounts(int layers) {
        if (layers < 1) {
            throw new IllegalArgumentException("layers=" + layers + " must be 1 or more");
        }
        return ppLayers.isEmpty()
                ? LayerSplit.even(layers, size(Axis.PP), worldSize)
                : LayerSplit.given(layers, ppLayers);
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
                + Arrays.stream(Layer.values()).map(this::describe).collect(joining(", "))
                + describeIfUsed(Axis.PP) + describeIfUsed(Axis.ATTENTION_DCP);
    }

    private String describeIfUsed(Axis axis) {
        return size(axis) == 1 ? "" : ", " + axis.key() + "=" + size(axis);
    }

    private String describe(Layer layer) {
        return layer.axes().stream()
                .map(axis -> axis.keyInLayer() + "=" + size(axis))
                .collect(joining(" ", layer.key() + " ", ""));
    }

    private void checkPpStages() {
        if (!ppLayers.isEmpty() && ppLayers.size() != size(Axis.PP)) {
            throw new IllegalArgumentException(
                    "ppLayers has " + ppLayers.size() + " counts, but needs one for each of pp=" + size(Axis.PP));
        }
        int stageSize = extent(Axis.PP).stride();
        for (Axis axis : List.of(Axis.DENSE_TP, Axis.MOE_TP)) {
            for (int rank = 0; rank < worldSize; rank++) {
                int stage = cell(axis, rank) / stageSize;
                if (stage != index(Axis.PP, rank)) {
                    throw new IllegalArgumentException("rank " + rank + " is in pp stage " + index(Axis.PP, rank)
                            + " in the order of ATTENTION, but in " + stage + " in that of " + axis.layer());
                }
            }
        }
    }

    private OptionalInt ppPeer(int rank, int step) {
        int stage = index(Axis.PP, rank) + step;
        return stage < 0 || stage >= size(Axis.PP)
                ? OptionalInt.empty()
                : OptionalInt.of(group(Axis.PP, rank).get(stage));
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
        private List<Integer> ppLayers = List.of();
        private final EnumMap<Layer, RankOrder> orders = new EnumMap<>(Layer.class);
        private final EnumSet<Axis> inferredAxes = EnumSet.noneOf(Axis.class);
        private final EnumSet<ClusterSize> inferredCluster = EnumSet.noneOf(ClusterSize.class);

        private Builder(int worldSize) {
            this.worldSize = SizeChecks.checkCount("worldSize", worldSize);
            this.ranksPerNode = worldSize;
        }

        /** Sets the number of ranks on each node; all are on one node unless set. */
        public Builder ranksPerNode(int ranks) {
            if (worldSize % SizeChecks.checkCount("ranksPerNode", ranks) != 0) {
                throw new IllegalArgumentException("ranksPerNode=" + ranks + " must divide worldSize=" + worldSize);
            }
            ranksPerNode = ranks;
            return this;
        }

        /** Gives local rank {@code n} the GPU {@code base + n * step}; GPU {@code n} unless set. */
        public Builder gpuIds(int base, int step) {
            baseGpuId = SizeChecks.checkGpuId(base);
            gpuIdStep = SizeChecks.checkCount("gpuIdStep", step);
            return this;
        }

        /** Sets the size of any axis but {@link Axis#MOE_TP_EP}, which follows from others; 1 unless set. */
        public Builder size(Axis axis, int size) {
            sizes.put(axis, SizeChecks.checkSize(axis, size));
            return this;
        }

        /** Sets the number of layers in each pp stage, which is the request's {@link MappingRequest#ppLayers()}. */
        public Builder ppLayers(List<Integer> counts) {
            ppLayers = SizeChecks.checkPpLayers(counts);
            return this;
        }

        /**
         * Fills the layer's grid with the ranks in this order instead of ascending, which can make any of its axes the
         * one that stays within a node. The vision encoder, dcp and pp follow attention's order. The list holds the
         * whole world, one pp stage after another, and all layers must put a rank in the same stage.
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

        /** Returns the size of an axis that must divide a number of ranks. */
        private int divisor(Axis axis, String name, int ranks) {
            int size = sizes.getOrDefault(axis, 1);
            if (ranks % size != 0) {
                throw new IllegalArgumentException(axis.key() + "=" + size + " must divide " + name + "=" + ranks);
            }
            return size;
        }
    }
}
