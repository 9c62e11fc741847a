package dev.muster.cpu.internal.reduce;

import static dev.muster.cpu.internal.reduce.HeapOperands.LEFT;
import static dev.muster.cpu.internal.reduce.HeapOperands.RESULT;
import static dev.muster.cpu.internal.reduce.HeapOperands.RIGHT;
import static dev.muster.cpu.internal.reduce.HeapOperands.bit;

import dev.muster.cpu.internal.reduce.KernelSpec.Role;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * Gives whole vectors to the SIMD kernels, a block at a time, and the few elements after them to the scalar code. Only a
 * block's last step writes the destination, each vector after reading it, so the destination may be any of the parts.
 */
final class VectorReducer implements Reducer {
    /** The block of a reduction that keeps no running results; a quarter of this measured a tenth slower in L2. */
    static final int DIRECT_BLOCK_BYTES = 16 * 1024;

    /** Up to this, a loop that checks every access measured faster than setting up one that need not. */
    static final int BRIEF_BYTES = 256;

    private static final long LEFT_DETOUR = KernelScratch.BLOCK_BYTES;
    private static final long RIGHT_DETOUR = 2L * KernelScratch.BLOCK_BYTES;

    private final ScalarReducer scalar = new ScalarReducer();
    private final KernelScratch scratch = new KernelScratch();
    private final PairAdapter pair = new PairAdapter(this);

    @Override
    public void reduce(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] sourceByteOffsets,
            int parts,
            MemorySegment destination,
            long destinationByteOffset,
            long count) {
        if (parts == 1 || !hasKernels(type, op)) {
            scalar.reduce(type, op, sources, sourceByteOffsets, parts, destination, destinationByteOffset, count);
            return;
        }
        long bytes = count * type.bytes();
        if (parts == 2 && isDirect(type, sources[0], sources[1], destination)) {
            combine(
                    type,
                    op,
                    sources[0],
                    sourceByteOffsets[0],
                    sources[1],
                    sourceByteOffsets[1],
                    destination,
                    destinationByteOffset,
                    bytes);
            return;
        }
        long vectorBytes = bytes & -ReduceKernel.GRANULE_BYTES;
        for (long at = 0; at < vectorBytes; at += KernelScratch.BLOCK_BYTES) {
            int block = (int) Math.min(KernelScratch.BLOCK_BYTES, vectorBytes - at);
            foldBlock(type, op, sources, sourceByteOffsets, parts, destination, destinationByteOffset + at, at, block);
        }
        if (vectorBytes < bytes) {
            scalar.reduceFrom(
                    vectorBytes / type.bytes(),
                    type,
                    op,
                    sources,
                    sourceByteOffsets,
                    parts,
                    destination,
                    destinationByteOffset,
                    count);
        }
    }

    @Override
    public void reducePair(
            DataType type,
            ReduceOp op,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            long bytes) {
        if (hasKernels(type, op) && isDirect(type, left, right, result)) {
            combine(type, op, left, leftAt, right, rightAt, result, resultAt, bytes);
        } else {
            pair.reduce(type, op, left, leftAt, right, rightAt, result, resultAt, bytes);
        }
    }

    /** Processors have no vector division of integers. */
    private static boolean hasKernels(DataType type, ReduceOp op) {
        return op != ReduceOp.AVERAGE || type.isFloatingPoint();
    }

    private static boolean isDirect(DataType type, MemorySegment left, MemorySegment right, MemorySegment result) {
        return HeapOperands.suits(type, left) && HeapOperands.suits(type, right) && HeapOperands.suits(type, result);
    }

    /** Reduces two parts that the kernels can reach, in one step. */
    private void combine(
            DataType type,
            ReduceOp op,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            long bytes) {
        int placement = bit(LEFT, left) | bit(RIGHT, right) | bit(RESULT, result);
        if (type == DataType.FP32 && bytes <= BRIEF_BYTES) {
            KernelCache.of(type, op, Role.BRIEF, placement)
                    .combine(left, leftAt, right, rightAt, result, resultAt, (int) bytes, 2, scratch);
            return;
        }
        long vectorBytes = bytes & -ReduceKernel.GRANULE_BYTES;
        for (long at = 0; at != vectorBytes; ) {
            int block = (int) Math.min(DIRECT_BLOCK_BYTES, vectorBytes - at);
            KernelCache.of(type, op, Role.ONLY, placement)
                    .combine(left, leftAt + at, right, rightAt + at, result, resultAt + at, block, 2, scratch);
            at += block;
        }
        if (vectorBytes < bytes) {
            long at = vectorBytes;
            scalar.reducePair(type, op, left, leftAt + at, right, rightAt + at, result, resultAt + at, bytes - at);
        }
    }

    /** Takes one block through all steps. Memory that does not suit the kernels makes a detour through scratch. */
    private void foldBlock(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationAt,
            long at,
            int bytes) {
        boolean detours = !HeapOperands.suits(type, destination);
        MemorySegment result = detours ? scratch.detour() : destination;
        long resultAt = detours ? 0 : destinationAt;
        MemorySegment left = reach(type, sources[0], offsets[0] + at, LEFT_DETOUR, bytes);
        long leftAt = HeapOperands.suits(type, sources[0]) ? offsets[0] + at : LEFT_DETOUR;
        for (int part = 1; part < parts; part++) {
            MemorySegment right = reach(type, sources[part], offsets[part] + at, RIGHT_DETOUR, bytes);
            long rightAt = HeapOperands.suits(type, sources[part]) ? offsets[part] + at : RIGHT_DETOUR;
            boolean first = part == 1;
            boolean last = part == parts - 1;
            int placement = (first ? bit(LEFT, left) : 0) | bit(RIGHT, right) | (last ? bit(RESULT, result) : 0);
            KernelCache.of(type, op, Role.of(first, last), placement)
                    .combine(left, leftAt, right, rightAt, result, resultAt, bytes, parts, scratch);
        }
        if (detours) {
            MemorySegment.copy(result, 0, destination, destinationAt, bytes);
        }
    }

    private MemorySegment reach(DataType type, MemorySegment source, long at, long detourAt, int bytes) {
        if (HeapOperands.suits(type, source)) {
            return source;
        }
        MemorySegment.copy(source, at, scratch.detour(), detourAt, bytes);
        return scratch.detour();
    }
}
