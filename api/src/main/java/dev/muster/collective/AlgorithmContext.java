package dev.muster.collective;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;

/**
 * One member's means to run a {@link CollectiveAlgorithm} during one call. Muster implements it. Peers are group ranks,
 * and counts and offsets are in elements.
 */
public interface AlgorithmContext {
    /** Returns this member's rank in the group. */
    int rank();

    /** Returns the number of members. */
    default int size() {
        return shape().members();
    }

    /** Returns the shape for which the algorithm was chosen. */
    CallShape shape();

    /** Returns the batch of the next step, for the algorithm to fill. It takes no transfer to this member itself. */
    Batch batch();

    /**
     * Lets the batch begin, on a backend that can move data while the algorithm computes. The batch and its memory must
     * then be left alone until {@link #exchange}.
     */
    void start();

    /** Runs the batch to its end, and empties it. An empty batch is no step. */
    void exchange();

    /** Does the same through shared memory, for a batch whose peers are all on this member's {@link CallShape#hosts host}. */
    void exchangeOnHost();

    /**
     * Returns the group's scratch memory as at least {@code count} elements of a type. All types view the same bytes,
     * which keep their contents until more of them are asked for than before.
     */
    Buffer scratch(DataType type, long count);

    /**
     * Folds {@code count} elements of each member, in rank order, into the call's destination. The members' runs lie back
     * to back in {@code parts}, where this member's own is a gap that may be overwritten. Its elements are taken from the
     * call's source.
     */
    void reduce(Buffer parts, long partsOffset, long sourceOffset, long destinationOffset, long count);
}
