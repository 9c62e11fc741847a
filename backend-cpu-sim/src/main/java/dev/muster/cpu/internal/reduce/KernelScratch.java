package dev.muster.cpu.internal.reduce;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Where one thread's {@link ReduceKernel}s keep a block between steps. Each piece is allocated when it is first needed. */
final class KernelScratch {
    /** The most bytes of each part in a block. Larger ones measured no faster in the cache, and slower from memory. */
    static final int BLOCK_BYTES = 4096;

    private static final int BLOCK_HALVES = BLOCK_BYTES / Short.BYTES;

    private @Nullable MemorySegment running;
    private @Nullable MemorySegment copies;
    private float @Nullable [] runningFloats;
    private short @Nullable [] halves;

    /** Returns room for a block's running results, also if they are twice as wide as its elements. */
    MemorySegment running() {
        if (running == null) {
            running = Arena.ofAuto().allocate(2L * BLOCK_BYTES, ReduceKernel.WIDEST_VECTOR_BYTES);
        }
        return running;
    }

    /**
     * Returns room for three blocks: the result and both operands of a step whose kernel cannot use them where they
     * are.
     */
    MemorySegment copies() {
        if (copies == null) {
            copies = Arena.ofAuto().allocate(3L * BLOCK_BYTES, ReduceKernel.WIDEST_VECTOR_BYTES);
        }
        return copies;
    }

    /** Returns room for the running results of a block of fp16. */
    float[] runningFloats() {
        if (runningFloats == null) {
            runningFloats = new float[BLOCK_HALVES];
        }
        return runningFloats;
    }

    /** Returns room for the rounded results of a block of fp16, which is larger if there are two parts. */
    short[] halves() {
        if (halves == null) {
            halves = new short[VectorReducer.PAIR_BLOCK_BYTES / Short.BYTES];
        }
        return halves;
    }
}
