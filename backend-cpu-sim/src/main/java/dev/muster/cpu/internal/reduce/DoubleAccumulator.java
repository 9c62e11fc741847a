package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;

/** Accumulates fp64. */
final class DoubleAccumulator implements Accumulator {
    private final double[] results = new double[CAPACITY];
    private final double[] operands = new double[CAPACITY];

    @Override
    public void load(DataType type, MemorySegment source, long offset, int count) {
        read(source, offset, results, count);
    }

    @Override
    public void fold(DataType type, ReduceOp op, MemorySegment source, long offset, int count) {
        read(source, offset, operands, count);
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
            if (Double.isNaN(results[i])) {
                results[i] = Double.NaN;
            }
        }
        MemorySegment.copy(results, 0, destination, JAVA_DOUBLE_UNALIGNED, offset, count);
    }

    private static void read(MemorySegment source, long offset, double[] into, int count) {
        MemorySegment.copy(source, JAVA_DOUBLE_UNALIGNED, offset, into, 0, count);
    }
}
