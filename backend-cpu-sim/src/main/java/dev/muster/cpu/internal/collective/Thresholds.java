package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import java.util.List;

/**
 * The table by which a group chooses the {@link Variant} of each call. All members have the same table, and it looks only
 * at what they agree on. Each limit is the most bytes that a member gives its peers in a call of that variant.
 *
 * @param stagedOneShot for an all-reduce
 * @param stagedTwoShot for an all-reduce that is too large for one shot
 * @param mappedOneShot for an all-reduce that is too large to stage; beyond it comes {@code mapped-two-shot}
 * @param stagedBlocks for an all-gather, a reduce-scatter or an all-to-all; beyond it comes {@code mapped-one-shot}
 * @param mapsInPlace whether a member lets peers map the buffer of a two-shot all-reduce that is in place
 * @param named the variants that the user has asked for, which go before all limits
 */
record Thresholds(
        long stagedOneShot,
        long stagedTwoShot,
        long mappedOneShot,
        long stagedBlocks,
        boolean mapsInPlace,
        List<Variant> named) {
    /** Up to this, a copy to the stage takes less time than the step that ends the reading of a mapped buffer. */
    static final long ALWAYS_STAGED = 4 << 10;

    private static final long KIB = 1 << 10;
    private static final long MIB = 1 << 20;

    /**
     * Returns the table of a group.
     *
     * <p>Two members swap their stages at every step, so a cache line carries data on each trip between their cores,
     * where a mapped line comes back empty. Between cores that share no cache that measured nearly twice as fast, and
     * between others up to a fifth slower. From 4 MiB on the data comes from memory either way. Stages are too short to
     * split into lanes, so a pair that wants those stages less.
     *
     * <p>A second shot costs a step. In a pair it saves half of the arithmetic, and in a group most of the reads.
     */
    static Thresholds of(int members, boolean wantsLanes, List<Variant> named) {
        if (members > 2) {
            return new Thresholds(ALWAYS_STAGED, 0, 16 * KIB / (members - 1), ALWAYS_STAGED, true, named);
        }
        return wantsLanes
                ? new Thresholds(32 * KIB, Lanes.SPLIT_BYTES, 0, Lanes.SPLIT_BYTES / 2, true, named)
                : new Thresholds(32 * KIB, 4 * MIB, 0, 2 * MIB, false, named);
    }

    Variant forAllReduce(Call call, long bytes) {
        Variant usual = bytes <= stagedOneShot
                ? Variant.STAGED_ONE_SHOT
                : bytes <= stagedTwoShot
                        ? Variant.STAGED_TWO_SHOT
                        : bytes <= mappedOneShot ? Variant.MAPPED_ONE_SHOT : Variant.MAPPED_TWO_SHOT;
        return namedOr(usual, call);
    }

    Variant forBlocks(Call call, long bytes) {
        return namedOr(
                bytes <= stagedBlocks && !call.isUneven() ? Variant.STAGED_ONE_SHOT : Variant.MAPPED_ONE_SHOT, call);
    }

    /** In a call with a root the data flows one way, so swapping stages gains nothing. */
    Variant forRooted(Call call, long bytes) {
        return namedOr(bytes <= ALWAYS_STAGED ? Variant.STAGED_ONE_SHOT : Variant.MAPPED_ONE_SHOT, call);
    }

    private Variant namedOr(Variant usual, Call call) {
        for (int i = 0; i < named.size(); i++) {
            if (named.get(i).appliesTo(call)) {
                return named.get(i);
            }
        }
        return usual;
    }
}
