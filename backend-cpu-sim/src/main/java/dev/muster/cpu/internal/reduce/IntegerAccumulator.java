package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;

/** Accumulates every integer type in 64 bits, whose low bits are those of the narrower, wrapping arithmetic. */
final class IntegerAccumulator implements Accumulator {
    private final long[] results = new long[CAPACITY];
    private final long[] operands = new long[CAPACITY];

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
            results[i] = wrap(type, results[i]) / parts;
        }
    }

    @Override
    public void store(DataType type, MemorySegment destination, long offset, int count) {
        switch (type) {
            case INT8, UINT8 -> {
                for (int i = 0; i < count; i++) {
                    destination.set(JAVA_BYTE, offset + i, (byte) results[i]);
                }
            }
            case INT32 -> {
                for (int i = 0; i < count; i++) {
                    destination.set(JAVA_INT_UNALIGNED, offset + (long) i * Integer.BYTES, (int) results[i]);
                }
            }
            default -> MemorySegment.copy(results, 0, destination, JAVA_LONG_UNALIGNED, offset, count);
        }
    }

    private static void read(DataType type, MemorySegment source, long offset, long[] into, int count) {
        switch (type) {
            case INT8, UINT8 -> {
                long kept = type == DataType.UINT8 ? 0xFF : -1;
                for (int i = 0; i < count; i++) {
                    into[i] = source.get(JAVA_BYTE, offset + i) & kept;
                }
            }
            case INT32 -> {
                for (int i = 0; i < count; i++) {
                    into[i] = source.get(JAVA_INT_UNALIGNED, offset + (long) i * Integer.BYTES);
                }
            }
            default -> MemorySegment.copy(source, JAVA_LONG_UNALIGNED, offset, into, 0, count);
        }
    }

    private static long wrap(DataType type, long value) {
        return switch (type) {
            case INT8 -> (byte) value;
            case UINT8 -> value & 0xFF;
            case INT32 -> (int) value;
            default -> value;
        };
    }
}
