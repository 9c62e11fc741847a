package dev.muster.cpu.internal.reduce;

import static java.lang.invoke.MethodType.methodType;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * The SIMD loop of one {@link KernelSpec}. It has no state, so all threads share it.
 *
 * <p>The loop is called through a handle, which the compiler does not see through. Inlined at the end of a long chain
 * of callers it could find the compiler's budget spent, and would then allocate every vector.
 */
final class ReduceKernel {
    /** The widest vector that a kernel uses, and so a whole number of any kernel's vectors. */
    static final int WIDEST_VECTOR_BYTES = 64;

    private static final MethodType COMBINE = methodType(
            void.class,
            MemorySegment.class,
            long.class,
            MemorySegment.class,
            long.class,
            MemorySegment.class,
            long.class,
            int.class,
            int.class,
            KernelScratch.class);

    private final MethodHandle combine;

    /** Takes a copy of {@code VectorKernelTemplate}. */
    ReduceKernel(Class<?> copy) throws ReflectiveOperationException {
        combine = MethodHandles.lookup().findStatic(copy, "combine", COMBINE);
    }

    /**
     * Combines a block of {@code left} with one of {@code right}. Only a first step reads {@code left} and only a last
     * step writes {@code result}; the running results in {@code scratch} take their place in the others.
     *
     * @param bytes the size of the block: whole vectors, and at most {@link KernelScratch#BLOCK_BYTES}; or in a step that
     *     is both first and last, any number of elements up to {@link VectorReducer#PAIR_BLOCK_BYTES}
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
            KernelScratch scratch) {
        try {
            combine.invokeExact(left, leftAt, right, rightAt, result, resultAt, bytes, parts, scratch);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError("a kernel declares no exception", e);
        }
    }
}
