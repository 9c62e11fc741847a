package dev.muster.internal.memory;

import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.ReduceOp;

/** A device that can reduce runs of elements of which one lies in another buffer, without copying that run first. */
public interface SplitReduction {
    /**
     * Acts as {@link LocalOperations#reduce} does, but takes the run at index {@code position} from {@code other}. The
     * caller has checked the arguments.
     */
    void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            int position,
            Buffer other,
            long otherOffset,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op);
}
