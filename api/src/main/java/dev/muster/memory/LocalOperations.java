package dev.muster.memory;

/**
 * Copies and reductions within one rank. A {@link Device} has finished them when it returns; a {@link DeviceStream}
 * only enqueues them. Offsets and counts are in elements, and both buffers have the same type. The buffers stay the
 * caller's. Safe for concurrent use.
 */
public interface LocalOperations {
    /** Copies elements. On a device other than the host, either buffer may be host memory. */
    void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count);

    /** Copies all of {@code source} to the start of {@code destination}. */
    default void copy(Buffer source, Buffer destination) {
        copy(source, 0, destination, 0, source.count());
    }

    /**
     * Reduces {@code parts} runs of {@code count} elements, which lie back to back in {@code source}, to one. The runs
     * are folded from first to last as {@link ReduceOp} describes. The destination may be one of the runs, and
     * otherwise does not overlap them.
     */
    void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op);
}
