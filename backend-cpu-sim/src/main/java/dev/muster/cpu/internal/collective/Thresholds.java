package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;

/**
 * The table by which a group chooses the {@link Variant} of each call. All members have the same table, and it looks only
 * at what they agree on. Each limit is the most bytes that a member gives its peers in a call of that variant.
 *
 * @param stagedOneShot for an all-reduce
 * @param stagedTwoShot for an all-reduce that is too large for one shot
 * @param mappedOneShot for an all-reduce that is too large to stage; beyond it comes {@code mapped-two-shot}
 * @param stagedBlocks for an all-gather, a reduce-scatter or an all-to-all; beyond it comes {@code mapped-one-shot}
 * @param stagedRooted the same for a call with a root, whose data flows one way
 * @param mapsInPlace whether a member lets peers map the buffer of a two-shot all-reduce that is in place
 */
record Thresholds(
        long stagedOneShot,
        long stagedTwoShot,
        long mappedOneShot,
        long stagedBlocks,
        long stagedRooted,
        boolean mapsInPlace) {
    /** Up to this, a copy to the stage takes less time than the step that ends the reading of a mapped buffer. */
    static final long ALWAYS_STAGED = 4 << 10;

    private static final long ALL = Long.MAX_VALUE;
    private static final long NONE = -1;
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
    static Thresholds of(int members, boolean wantsLanes) {
        if (members > 2) {
            return new Thresholds(ALWAYS_STAGED, 0, 16 * KIB / (members - 1), ALWAYS_STAGED, ALWAYS_STAGED, true);
        }
        return wantsLanes
                ? new Thresholds(32 * KIB, Lanes.SPLIT_BYTES, 0, Lanes.SPLIT_BYTES / 2, ALWAYS_STAGED, true)
                : new Thresholds(32 * KIB, 4 * MIB, 0, 2 * MIB, ALWAYS_STAGED, false);
    }

    /** Returns this table changed so that a variant takes every call to which it applies. */
    Thresholds preferring(Variant variant) {
        return switch (variant) {
            case STAGED_ONE_SHOT -> new Thresholds(ALL, NONE, NONE, ALL, ALL, mapsInPlace);
            case STAGED_TWO_SHOT -> new Thresholds(NONE, ALL, NONE, stagedBlocks, stagedRooted, mapsInPlace);
            case MAPPED_ONE_SHOT -> new Thresholds(NONE, NONE, ALL, NONE, NONE, mapsInPlace);
            case MAPPED_TWO_SHOT -> new Thresholds(NONE, NONE, NONE, stagedBlocks, stagedRooted, true);
        };
    }

    Variant forAllReduce(long bytes) {
        if (bytes <= stagedOneShot) {
            return Variant.STAGED_ONE_SHOT;
        }
        if (bytes <= stagedTwoShot) {
            return Variant.STAGED_TWO_SHOT;
        }
        return bytes <= mappedOneShot ? Variant.MAPPED_ONE_SHOT : Variant.MAPPED_TWO_SHOT;
    }

    /** Peers cannot work out where uneven blocks would be staged, so those are always described. */
    Variant forBlocks(Call call, long bytes) {
        return bytes <= stagedBlocks && !call.isUneven() ? Variant.STAGED_ONE_SHOT : Variant.MAPPED_ONE_SHOT;
    }

    Variant forRooted(long bytes) {
        return bytes <= stagedRooted ? Variant.STAGED_ONE_SHOT : Variant.MAPPED_ONE_SHOT;
    }
}
