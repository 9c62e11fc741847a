package dev.muster.cli.internal.rehearse.model;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.provider.PlanException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The shape of the transformer. Its sizes follow the mapping, so that every rank has a share of every layer, and are
 * chosen not to divide evenly.
 *
 * @param blocksOfStages how many of the blocks each pp stage runs
 */
public record SeededArchitecture(
        int visionWidth,
        int heads,
        int denseWidth,
        int experts,
        int expertWidth,
        List<Block> blocks,
        List<Integer> blocksOfStages) {
    /** The elements in a token's row. */
    public static final int HIDDEN = 16;

    /** The elements in an attention head. */
    public static final int HEAD = 4;

    /** The tokens that a convolution sees, its own included. */
    public static final int TAPS = 4;

    /** D of a gated delta head: the smallest for which the scan uses the Vector API. */
    public static final int STATE = 8;

    /** The experts that each token goes to. */
    public static final int TOP_K = 2;

    /** The seed of the weights. */
    public static final Seed SEED = Seed.ROOT.of("transformer");

    /**
     * The most layers that are rehearsed: more than any model has, and few enough that rounding stays well within the
     * tolerance.
     */
    private static final int MOST_LAYERS = 1024;

    /** A layer that mixes the tokens of a sequence, in attention's layout. */
    public enum Mixer {
        ATTENTION,
        /** A causal convolution, which takes a halo from the cp shards before its own. */
        CONVOLUTION,
        /** A linear recurrence, which is scanned across the cp shards. */
        GATED_DELTA
    }

    /** A layer that takes each token by itself, in a layout of its own. */
    public enum FeedForward {
        DENSE,
        /** Experts that tokens are sent to. */
        DISPATCHED_EXPERTS,
        /** Experts that are given all tokens, and pick theirs. */
        GATHERED_EXPERTS
    }

    /** Two layers, each with a norm before it and a residual around it. */
    public record Block(Mixer mixer, FeedForward feedForward) {}

    /** Refuses a mapping whose {@code pp_layers} are too many to rehearse. */
    public static void check(RankMap mapping) {
        long given = mapping.ppLayers().stream().mapToLong(Integer::longValue).sum();
        if (given > MOST_LAYERS) {
            throw new PlanException(
                    "parallelism.pp_layers",
                    "pp_layers sum to " + given + ", but the rehearsal runs at most " + MOST_LAYERS + " layers");
        }
    }

    /** Returns the architecture that rehearses a mapping. */
    public static SeededArchitecture of(RankMap mapping) {
        List<Block> kinds = new ArrayList<>(List.of(
                new Block(Mixer.ATTENTION, FeedForward.DENSE),
                new Block(Mixer.ATTENTION, FeedForward.DISPATCHED_EXPERTS),
                new Block(Mixer.ATTENTION, FeedForward.GATHERED_EXPERTS)));
        if (mapping.size(Axis.ATTENTION_CP) > 1) {
            kinds.add(new Block(Mixer.CONVOLUTION, FeedForward.DENSE));
            kinds.add(new Block(Mixer.GATED_DELTA, FeedForward.DENSE));
        }
        List<Integer> blocksOfStages = blocksOfStages(mapping, kinds.size());
        List<Block> blocks = IntStream.range(
                        0, blocksOfStages.stream().mapToInt(Integer::intValue).sum())
                .mapToObj(index -> kinds.get(index % kinds.size()))
                .toList();
        return new SeededArchitecture(
                2 * mapping.size(Axis.VISION_TP) + 7,
                mapping.size(Axis.ATTENTION_TP) + 1,
                2 * mapping.size(Axis.DENSE_TP) + 15,
                mapping.size(Axis.MOE_EP) + 5,
                mapping.size(Axis.MOE_TP) + 7,
                blocks,
                blocksOfStages);
    }

    /**
     * Returns the number of blocks in each pp stage, following {@code pp_layers}. Where those are too few to run every
     * kind of block, a layer is several blocks.
     */
    private static List<Integer> blocksOfStages(RankMap mapping, int kinds) {
        int given = mapping.ppLayers().stream().mapToInt(Integer::intValue).sum();
        int layers = given > 0 ? given : Math.max(kinds, mapping.size(Axis.PP) + 1);
        return mapping.layerCounts(layers).stream()
                .map(count -> count * Math.ceilDiv(kinds, layers))
                .toList();
    }

    /** Returns the seed of a block's mixer. */
    public static Seed mixerSeed(int block) {
        return SEED.of(block).of("mixer");
    }

    /** Returns the seed of a block's feed-forward layer. */
    public static Seed feedForwardSeed(int block) {
        return SEED.of(block).of("feed-forward");
    }
}
