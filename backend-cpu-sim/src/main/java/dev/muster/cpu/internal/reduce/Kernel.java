package dev.muster.cpu.internal.reduce;

import java.lang.foreign.MemorySegment;

/** The SIMD loop of one {@link Step}. It has no state, so all threads share it. */
interface Kernel {
    /** The widest vector that a kernel uses, and so a whole number of any kernel's vectors. */
    int GRANULE_BYTES = 64;

    /**
     * Combines a block of {@code left} with one of {@code right}. Only a first step reads {@code left} and only a last
     * step writes {@code result}; the running results in {@code scratch} take their place in the others.
     *
     * @param bytes the size of the block: a multiple of {@link #GRANULE_BYTES}, and at most {@link
     *     Scratch#BLOCK_BYTES}, or {@link VectorReducer#DIRECT_BLOCK_BYTES} if the step is both first and last
     * @param parts what an average is divided by
     */
    void combine(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            int bytes,
            int parts,
            Scratch scratch);

    /** Returns the width of the vectors. */
    int vectorBits();
}
