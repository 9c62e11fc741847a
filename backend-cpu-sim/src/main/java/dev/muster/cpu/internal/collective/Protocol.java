package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.memory.Buffer;

/**
 * A way for members to read each other's data. In each operation every member offers blocks of its memory,
 * and then reads those that are meant for it. Members never write to each other's buffers, which is why nothing can write
 * to those of a call that has failed.
 */
sealed interface Protocol permits StagedProtocol, MappedProtocol {
    /**
     * Starts a call.
     *
     * @param mappable whether peers may read this member's buffers in place, and not only copies of them
     */
    void begin(Call call, boolean mappable);

    /** Offers all peers one run of the call's source, and if it wants the result, folds all members' into the destination. */
    void reduceWhole(Call call, long sourceStart, long bytes, long destinationStart, boolean wantsResult);

    /**
     * Offers blocks of the call's source, and folds those for this member into the destination.
     *
     * @param longest the length of the longest block that any member offers; in an uneven call it is not used
     */
    void reduceBlocks(Call call, ByteBlocks given, long longest, long destinationStart);

    /**
     * Offers blocks of {@code source}, and copies each peer's block for this member to that peer's place in the call's
     * destination. This member's block for itself is copied too, unless it is in its place.
     */
    void copy(Call call, Buffer source, ByteBlocks given, long longest, ByteBlocks taken);

    /** Ends a call, after which no peer reads this member's buffers. */
    void end(Call call);

    /** Returns whether a run of {@code source} starts where one of the call's destination does. Both count in bytes. */
    static boolean coincides(Call call, Buffer source, long sourceStart, long destinationStart) {
        int shift = Integer.numberOfTrailingZeros(call.type().bytes());
        return source.coincides(sourceStart >> shift, call.destination(), destinationStart >> shift);
    }
}
