package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;

/** Accumulates fp32, fp16 and bf16, all in fp32. */
final class FloatAccumulator implements Accumulator {
    private static final int UPPER_HALF = 0xFFFF0000;

    private final float[] results = new float[CAPACITY];
    private final float[] operands = new float[CAPACITY];
    private final short[] halves = new short[CAPACITY];
    private final int[] pairs = new int[CAPACITY / 2];
    private final int[] bits = new int[CAPACITY];
    private final MemorySegment bitsMemory = MemorySegment.ofArray(bits);

    @Override
    public void load(DataType type, MemorySegment source, long offset, int count) {
        read(type, source, offset, results, count);
    }

    @Override
    public void fold(DataType type, ReduceOp op, MemorySegment source, long offset, int count) {
        read(type, source, offset, operands, count);
        switch (op) {
            case SUM, AVERAGE -> {
                for (int i = 0; i < count; i++) {
                    results[i] += operands[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    results[i] *= operands[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    results[i] = Math.min(results[i], operands[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    results[i] = Math.max(results[i], operands[i]);
                }
            }
        }
    }

    @Override
    public void divide(DataType type, int parts, int count) {
        for (int i = 0; i < count; i++) {
            results[i] /= parts;
        }
    }

    @Override
    public void store(DataType type, MemorySegment destination, long offset, int count) {
        for (int i = 0; i < count; i++) {
            if (Float.isNaN(results[i])) {
                results[i] = Float.NaN;
            }
        }
        switch (type) {
            case FP16 -> storeFp16(destination, offset, count);
            case BF16 -> storeBf16(destination, offset, count);
            default -> MemorySegment.copy(results, 0, destination, JAVA_FLOAT_UNALIGNED, offset, count);
        }
    }

    private void read(DataType type, MemorySegment source, long offset, float[] into, int count) {
        switch (type) {
            case FP16 -> readFp16(source, offset, into, count);
            case BF16 -> readBf16(source, offset, into, count);
            default -> MemorySegment.copy(source, JAVA_FLOAT_UNALIGNED, offset, into, 0, count);
        }
    }

    private void readFp16(MemorySegment source, long offset, float[] into, int count) {
        MemorySegment.copy(source, JAVA_SHORT_UNALIGNED, offset, halves, 0, count);
        for (int i = 0; i < count; i++) {
            into[i] = Float.float16ToFloat(halves[i]);
        }
    }

    private void storeFp16(MemorySegment destination, long offset, int count) {
        for (int i = 0; i < count; i++) {
            halves[i] = Float.floatToFloat16(results[i]);
        }
        MemorySegment.copy(halves, 0, destination, JAVA_SHORT_UNALIGNED, offset, count);
    }

    /**
     * Works on pairs of elements and copies their bits to floats, as the compiler vectorises neither the widening of
     * shorts nor {@link Float#intBitsToFloat}. The pairs' lower elements come first, then the upper, then an odd one.
     */
    private void readBf16(MemorySegment source, long offset, float[] into, int count) {
        int pairCount = count / 2;
        MemorySegment.copy(source, JAVA_INT_UNALIGNED, offset, pairs, 0, pairCount);
        for (int i = 0; i < pairCount; i++) {
            bits[i] = pairs[i] << Short.SIZE;
        }
        for (int i = 0; i < pairCount; i++) {
            pairs[i] &= UPPER_HALF;
        }
        System.arraycopy(pairs, 0, bits, pairCount, pairCount);
        if (count % 2 != 0) {
            short last = source.get(JAVA_SHORT_UNALIGNED, offset + (long) pairCount * Integer.BYTES);
            bits[count - 1] = last << Short.SIZE;
        }
        MemorySegment.copy(bitsMemory, JAVA_FLOAT_UNALIGNED, 0, into, 0, count);
    }

    private void storeBf16(MemorySegment destination, long offset, int count) {
        int pairCount = count / 2;
        MemorySegment.copy(results, 0, bitsMemory, JAVA_FLOAT_UNALIGNED, 0, count);
        System.arraycopy(bits, pairCount, pairs, 0, pairCount);
        for (int i = 0; i < pairCount; i++) {
            pairs[i] = (roundToBf16(pairs[i]) & UPPER_HALF) | (roundToBf16(bits[i]) >>> Short.SIZE);
        }
        MemorySegment.copy(pairs, 0, destination, JAVA_INT_UNALIGNED, offset, pairCount);
        if (count % 2 != 0) {
            short last = (short) (roundToBf16(bits[count - 1]) >>> Short.SIZE);
            destination.set(JAVA_SHORT_UNALIGNED, offset + (long) pairCount * Integer.BYTES, last);
        }
    }

    /**
     * Returns the nearest bf16, ties to even, in the upper half. Adding just under half a unit, and one more if the kept
     * part is odd, carries exactly when rounding goes up.
     */
    static int roundToBf16(int fp32) {
        return fp32 + 0x7FFF + ((fp32 >>> Short.SIZE) & 1);
    }
}
