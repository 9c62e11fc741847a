package dev.muster.collective;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.ReduceOp;

/**
 * The description of one call, with its arguments checked. Muster implements it and uses the object again, so a
 * backend keeps no reference to it past the operation. It belongs to the operation's thread, and its buffers and stream
 * stay the caller's. Ranks are group ranks; counts and offsets are in elements.
 *
 * <p>Source and destination do not overlap, except in NCCL's in-place forms: they are the same in all-reduce, reduce
 * and broadcast; the source is this member's block of the destination in all-gather and gather; and the destination is
 * this member's block of the source in reduce-scatter and scatter. Arguments that an operation lacks, or that mean
 * nothing on this member, are empty buffers and zeros.
 */
public interface Call {
    /** Returns what the call does. */
    Operation operation();

    /** Returns how many calls came before this one on the communicator, not counting exchanges. */
    long sequence();

    /** Returns the type of both buffers. */
    DataType type();

    /** Returns the reduction; {@code SUM} in an operation that has none. */
    ReduceOp reduceOp();

    /** Returns the root; 0 in an operation that has none. */
    int root();

    /** Returns the buffer to read. */
    Buffer source();

    /** Returns where the call's elements start in the source. */
    long sourceOffset();

    /** Returns the buffer to write. */
    Buffer destination();

    /** Returns where the call's elements start in the destination. */
    long destinationOffset();

    /** Returns whether the caller gave a count for each member. All members of a call do, or none. */
    boolean isUneven();

    /** Returns the size of one block, which in all-reduce, reduce and broadcast is everything; 0 if uneven. */
    long count();

    /** Returns the blocks of the source: one for each member in reduce-scatter, all-to-all and scatter. */
    Blocks sourceBlocks();

    /** Returns the blocks of the destination: one for each member in all-gather, all-to-all and gather. */
    Blocks destinationBlocks();

    /**
     * Returns the stream on which a backend for device memory enqueues the call.
     *
     * @throws IllegalStateException on host memory, where an operation finishes before it returns
     */
    DeviceStream stream();

    /** Returns local copies and reductions that take effect in order with this call's exchanges. */
    LocalOperations local();

    /** Returns the time until the deadline: 0 or less once it has passed, {@link Long#MAX_VALUE} if there is none. */
    long remainingNanos();

    /** Throws if the communicator was aborted or this thread interrupted. A backend calls it while it waits. */
    void checkAborted();

    /**
     * Performs this call as a series of {@link Collective#exchange}s on {@code transport}, by the {@link
     * CollectiveAlgorithm} that Muster selects. Reductions keep the rank order, unless the user has named an algorithm
     * that does not.
     */
    void composeOn(Collective transport);

    /** A range of a buffer, cut into one block for each member, back to back in rank order. */
    interface Blocks {
        /** Returns the size of a member's block. */
        long count(int member);

        /** Returns where a member's block starts in the buffer. */
        long offset(int member);
    }
}
