package dev.muster.model.internal.memory;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.Precision;
import dev.muster.model.internal.family.AttentionSpec.KvCache;
import dev.muster.model.internal.family.AttentionSpec.RecurrentState;
import dev.muster.model.internal.family.DecoderLayer;
import dev.muster.model.internal.family.Dimension;
import dev.muster.model.internal.family.Split;
import java.util.ArrayList;
import java.util.List;

/** What one rank remembers of each sequence: its KV cache, and the state of its linear attention. Immutable. */
public final class CacheSizes {
    /** A layer's KV cache, with its cost for each token that the rank keeps. */
    private record LayerCache(int window, long bytes, long flops) {}

    private static final int UNLIMITED = Integer.MAX_VALUE;

    private final List<LayerCache> caches = new ArrayList<>();
    private final int sequenceParts;
    private final long slidingLayers;
    private final long stateBytes;
    private final long stateFlops;

    /** Sizes the cache of a rank that holds these layers. */
    public CacheSizes(
            List<DecoderLayer> layers, int queryHeads, RankMap map, int rank, Precision dtype, Precision kvDtype) {
        int dcp = map.size(Axis.ATTENTION_DCP);
        sequenceParts = dcp * map.size(Axis.ATTENTION_CP);
        long headsServed = (long) Split.QUERY_HEADS.share(queryHeads, map, rank).size() * dcp;
        long bytes = 0;
        long flops = 0;
        for (DecoderLayer layer : layers) {
            switch (layer.attention().cache()) {
                case KvCache cache ->
                    caches.add(new LayerCache(
                            layer.window().orElse(UNLIMITED),
                            elementsOfDcpGroup(cache.token(), map, rank) * kvDtype.bytes(),
                            2 * headsServed * cache.multiplyAdds()));
                case RecurrentState state -> {
                    long elements = (long) state.values().share(map, rank).size() * state.keySize();
                    long inputs = (long) state.channels().share(map, rank).size() * state.history();
                    bytes += elements * Precision.FP32.bytes() + inputs * dtype.bytes();
                    // A token reads the state with its key, updates it, and reads it with its query.
                    flops += 3 * 2 * elements;
                }
            }
        }
        slidingLayers =
                caches.stream().filter(cache -> cache.window() != UNLIMITED).count();
        stateBytes = bytes;
        stateFlops = flops;
    }

    /** Returns what the rank keeps for each token of a sequence that fits every window. */
    public long bytesPerToken() {
        return Math.ceilDiv(caches.stream().mapToLong(LayerCache::bytes).sum(), sequenceParts);
    }

    /**
     * Returns what a token takes of vLLM's pool. It deals pages to equal groups of layers, each group sliding or not,
     * and pads the last group of each kind. A group has as many layers as the rarer kind, unless the counts are close.
     */
    public long paddedBytesPerToken() {
        long sliding = slidingLayers;
        long full = caches.size() - sliding;
        return sliding == 0 || full == 0
                ? bytesPerToken()
                : Math.ceilDiv(
                        (padded(sliding) + padded(full)) * caches.getFirst().bytes(), sequenceParts);
    }

    /**
     * Returns what vLLM wants free for one sequence before it starts. Its layers are padded, and a sliding one needs
     * room for a pass of this many tokens beyond its window.
     */
    public long startupBytes(int context, long passTokens) {
        double bytes = stateBytes;
        long sliding = slidingLayers;
        for (LayerCache cache : caches) {
            long alike = cache.window() == UNLIMITED ? caches.size() - sliding : sliding;
            long tokens = Math.ceilDiv(Math.min(context, cache.window() - 1 + passTokens), sequenceParts);
            bytes += (double) cache.bytes() * tokens * padded(alike) / alike;
        }
        return (long) bytes;
    }

    /** Returns the size of one sequence's recurrent state. */
    public long stateBytes() {
        return stateBytes;
    }

    /** Returns all that the rank keeps of a sequence with this many tokens, or the most that a long holds. */
    public long sequenceBytes(int context) {
        double bytes = stateBytes;
        for (LayerCache cache : caches) {
            bytes += (double) cache.bytes() * tokensKept(cache, context);
        }
        return (long) bytes;
    }

    /** Returns the floating-point operations with which one new token attends to such a sequence. */
    public long flops(int context) {
        double flops = stateFlops;
        for (LayerCache cache : caches) {
            flops += (double) cache.flops() * tokensKept(cache, context);
        }
        return (long) flops;
    }

    /** Returns the layers of one kind, sliding or full, rounded up to whole groups. */
    private long padded(long layers) {
        long fewer = Math.min(layers, caches.size() - layers);
        long more = caches.size() - fewer;
        long group = fewer == 0 || 2 * more < 3 * fewer ? more : fewer;
        return Math.ceilDiv(layers, group) * group;
    }

    private int tokensKept(LayerCache cache, int context) {
        return Math.ceilDiv(Math.min(context, cache.window()), sequenceParts);
    }

    /** A rank keeps its share of the tokens for every KV head that a member of its dcp group has. */
    private static long elementsOfDcpGroup(Dimension token, RankMap map, int rank) {
        int tp = map.size(Axis.ATTENTION_TP);
        int first = map.index(Axis.ATTENTION_TP, rank) - map.index(Axis.ATTENTION_DCP, rank);
        int last = first + map.size(Axis.ATTENTION_DCP) - 1;
        int heads = token.split().share(token.units(), tp, last).end()
                - token.split().share(token.units(), tp, first).start();
        return (long) heads * token.width();
    }
}
