package dev.muster.cpu.internal.reduce;

import static dev.muster.cpu.internal.reduce.HeapOperands.LEFT;
import static dev.muster.cpu.internal.reduce.HeapOperands.RESULT;
import static dev.muster.cpu.internal.reduce.HeapOperands.RIGHT;
import static dev.muster.cpu.internal.reduce.HeapOperands.bit;
import static dev.muster.cpu.internal.reduce.HeapOperands.suits;

import dev.muster.cpu.internal.memory.Segments;
import dev.muster.cpu.internal.reduce.KernelSpec.Role;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.jspecify.annotations.Nullable;

/**
 * Reduces with SIMD kernels, a block at a time, and with scalar code wherever a kernel is not ready. Only a block's last
 * step writes the destination, each vector after reading it. So the destination may be any of the parts, and a block that
 * lacks a kernel half way can start over in scalar code.
 */
final class VectorReducer implements Reducer {
    /** The block of a reduction that keeps no running results; a quarter of this measured a tenth slower in L2. */
    static final int PAIR_BLOCK_BYTES = 16 * 1024;

    private static final int VECTOR_BYTES = VectorSupport.vectorBytes();
    private static final MethodHandle REST = findRest();
    private static final long LEFT_COPY = KernelScratch.BLOCK_BYTES;
    private static final long RIGHT_COPY = 2L * KernelScratch.BLOCK_BYTES;

    private final ScalarReducer scalar = new ScalarReducer();
    private final KernelScratch scratch = new KernelScratch();
    private final KernelWarmup warmup;

    /** Calls {@code reduceRest} where the JIT cannot see it, or all the scalar code would be inlined into every collective. */
    private final MethodHandle rest = REST;

    VectorReducer(KernelWarmup warmup) {
        this.warmup = warmup;
    }

    private static MethodHandle findRest() {
        MethodType type = MethodType.methodType(
                void.class,
                long.class,
                DataType.class,
                ReduceOp.class,
                MemorySegment[].class,
                long[].class,
                int.class,
                MemorySegment.class,
                long.class,
                long.class);
        try {
            return MethodHandles.lookup().findVirtual(VectorReducer.class, "reduceRest", type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("VectorReducer.reduceRest", e);
        }
    }

    @Override
    public void reduce(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationOffset,
            long bytes) {
        long done = parts == 2 ? reducePair(type, op, sources, offsets, destination, destinationOffset, bytes) : 0;
        if (done != bytes) {
            try {
                rest.invokeExact(this, done, type, op, sources, offsets, parts, destination, destinationOffset, bytes);
            } catch (RuntimeException | Error e) {
                throw e;
            } catch (Throwable e) {
                throw new AssertionError("a reduction declares no exception", e);
            }
        }
    }

    /** Reduces what follows the first {@code done} bytes, in whichever way it can. */
    @SuppressWarnings("UnusedMethod") // It is called through a handle.
    private void reduceRest(
            long done,
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationOffset,
            long bytes) {
        // Processors have no vector division of integers.
        boolean hasKernels = parts > 1 && (op != ReduceOp.AVERAGE || type.isFloatingPoint());
        while (hasKernels && done != bytes) {
            long left = bytes - done;
            int block = (int) Math.min(KernelScratch.BLOCK_BYTES, left < VECTOR_BYTES ? left : left & -VECTOR_BYTES);
            hasKernels = foldBlock(
                    type, op, sources, offsets, parts, destination, destinationOffset + done, done, block, left);
            done += hasKernels ? block : 0;
        }
        if (done != bytes) {
            scalar.reduceFrom(done, type, op, sources, offsets, parts, destination, destinationOffset, bytes);
        }
    }

    /** Reduces two parts if one kernel can do that in place, and returns the bytes that it did. */
    private long reducePair(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            MemorySegment result,
            long resultAt,
            long bytes) {
        MemorySegment left = sources[0];
        MemorySegment right = sources[1];
        int placement = bit(LEFT, left) | bit(RIGHT, right) | bit(RESULT, result);
        if (placement != 0 && !(suits(type, left) && suits(type, right) && suits(type, result))) {
            return 0;
        }

        ReduceKernel kernel = KernelCache.find(type, op, Role.ONLY, placement);
        if (kernel == null) {
            return 0;
        }
        long at = 0;
        for (; bytes - at > PAIR_BLOCK_BYTES; at += PAIR_BLOCK_BYTES) {
            kernel.combine(
                    left, offsets[0] + at, right, offsets[1] + at, result, resultAt + at, PAIR_BLOCK_BYTES, 2, scratch);
        }
        kernel.combine(
                left, offsets[0] + at, right, offsets[1] + at, result, resultAt + at, (int) (bytes - at), 2, scratch);
        return bytes;
    }

    /**
     * Takes one block through all steps, and returns whether their kernels were ready. Memory that does not suit a kernel
     * is copied to scratch, and so is a block of less than a vector, whose surplus lanes are thrown away.
     */
    private boolean foldBlock(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationAt,
            long at,
            int bytes,
            long demand) {
        boolean padded = bytes < VECTOR_BYTES;
        boolean copiesResult = padded || !suits(type, destination);
        boolean copiesLeft = padded || !suits(type, sources[0]);
        MemorySegment result = copiesResult ? scratch.copies() : destination;
        MemorySegment left = copiesLeft ? copy(sources[0], offsets[0] + at, LEFT_COPY, bytes) : sources[0];
        boolean ready = true;
        for (int part = 1; part < parts; part++) {
            boolean copiesRight = padded || !suits(type, sources[part]);
            MemorySegment right =
                    copiesRight ? copy(sources[part], offsets[part] + at, RIGHT_COPY, bytes) : sources[part];
            boolean first = part == 1;
            boolean last = part == parts - 1;
            int placement = (first ? bit(LEFT, left) : 0) | bit(RIGHT, right) | (last ? bit(RESULT, result) : 0);
            ReduceKernel kernel = kernel(type, op, Role.of(first, last), placement, demand);
            ready &= kernel != null;
            if (ready && kernel != null) {
                kernel.combine(
                        left,
                        copiesLeft ? LEFT_COPY : offsets[0] + at,
                        right,
                        copiesRight ? RIGHT_COPY : offsets[part] + at,
                        result,
                        copiesResult ? 0 : destinationAt,
                        padded ? VECTOR_BYTES : bytes,
                        parts,
                        scratch);
            }
        }
        if (ready && copiesResult) {
            Segments.copy(result, 0, destination, destinationAt, bytes);
        }
        return ready;
    }

    private MemorySegment copy(MemorySegment source, long at, long scratchAt, int bytes) {
        Segments.copy(source, at, scratch.copies(), scratchAt, bytes);
        return scratch.copies();
    }

    private @Nullable ReduceKernel kernel(DataType type, ReduceOp op, Role role, int placement, long demand) {
        ReduceKernel kernel = KernelCache.find(type, op, role, placement);
        if (kernel != null) {
            return kernel;
        }
        KernelCache.request(type, op, role, placement, demand, warmup);
        return KernelCache.find(type, op, role, placement);
    }
}
