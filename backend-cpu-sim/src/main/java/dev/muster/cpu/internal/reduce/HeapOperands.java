package dev.muster.cpu.internal.reduce;

import static dev.muster.cpu.internal.memory.Segments.NATIVE;

import dev.muster.memory.DataType;
import java.lang.foreign.MemorySegment;

/**
 * Describes, in three bits, which operands of a kernel are on the heap. A loop is fast only if the compiler knows the
 * class of each segment, so each such placement gets kernels of its own.
 */
final class HeapOperands {
    static final int LEFT = 1;
    static final int RIGHT = 2;
    static final int RESULT = 4;

    /** The number of placements. */
    static final int COUNT = 8;

    private static final Class<? extends MemorySegment> DOUBLES =
            MemorySegment.ofArray(new double[0]).getClass();
    private static final Class<? extends MemorySegment> FLOATS =
            MemorySegment.ofArray(new float[0]).getClass();
    private static final Class<? extends MemorySegment> BYTES =
            MemorySegment.ofArray(new byte[0]).getClass();
    private static final Class<? extends MemorySegment> INTS =
            MemorySegment.ofArray(new int[0]).getClass();
    private static final Class<? extends MemorySegment> LONGS =
            MemorySegment.ofArray(new long[0]).getClass();

    private HeapOperands() {}

    /** Returns {@code operand} if the segment is on the heap, and else 0. */
    static int bit(int operand, MemorySegment segment) {
        return NATIVE.isInstance(segment) ? 0 : operand;
    }

    /** Returns the class that a kernel's segment has as an operand. */
    static Class<? extends MemorySegment> classOf(KernelSpec spec, int operand) {
        return spec.isOnHeap(operand) ? heapClass(spec.type()) : NATIVE;
    }

    /** Returns new memory of the class that a kernel for a type takes from the heap. */
    static MemorySegment allocate(DataType type, int bytes) {
        return switch (type) {
            case FP64 -> MemorySegment.ofArray(new double[bytes / Double.BYTES]);
            case FP32 -> MemorySegment.ofArray(new float[bytes / Float.BYTES]);
            case FP16, BF16, INT32 -> MemorySegment.ofArray(new int[bytes / Integer.BYTES]);
            case INT8, UINT8 -> MemorySegment.ofArray(new byte[bytes]);
            case INT64 -> MemorySegment.ofArray(new long[bytes / Long.BYTES]);
        };
    }

    /**
     * Returns whether a kernel for a type may be given a segment. Vector loads from an array of another type than the
     * lanes' are not compiled, and measured a fiftieth as fast.
     */
    static boolean suits(DataType type, MemorySegment segment) {
        return NATIVE.isInstance(segment) || heapClass(type).isInstance(segment);
    }

    private static Class<? extends MemorySegment> heapClass(DataType type) {
        return switch (type) {
            case FP64 -> DOUBLES;
            case FP32 -> FLOATS;
            case BF16, INT32 -> INTS;
            case INT8, UINT8 -> BYTES;
            case INT64 -> LONGS;
            // Its loop is vectorised on no array at all.
            case FP16 -> NATIVE;
        };
    }
}
