package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** Reduces without the Vector API. A block is stored only once all its parts are read, so it may replace any one. */
final class ScalarReducer implements Reducer {
    /** Up to this, one element at a time measured faster, as long as that code sees mapped segments only. */
    private static final int FEW = 8;

    private final PairAdapter pair = new PairAdapter(this);
    private @Nullable FloatAccumulator floats;
    private @Nullable DoubleAccumulator doubles;
    private @Nullable IntegerAccumulator integers;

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
        if (parts == 1) {
            MemorySegment.copy(
                    sources[0], sourceByteOffsets[0], destination, destinationByteOffset, count * type.bytes());
        } else {
            reduceFrom(0, type, op, sources, sourceByteOffsets, parts, destination, destinationByteOffset, count);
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
        pair.reduce(type, op, left, leftAt, right, rightAt, result, resultAt, bytes);
    }

    /** Reduces the elements from index {@code first} up to {@code count}, of two or more parts. */
    void reduceFrom(
            long first,
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] sourceByteOffsets,
            int parts,
            MemorySegment destination,
            long destinationByteOffset,
            long count) {
        if (type == DataType.FP32 && count - first <= FEW && destination.isMapped()) {
            for (long at = first * Float.BYTES; at < count * Float.BYTES; at += Float.BYTES) {
                float result = FloatAccumulator.reduceOne(op, sources, sourceByteOffsets, parts, at);
                destination.set(ValueLayout.JAVA_FLOAT_UNALIGNED, destinationByteOffset + at, result);
            }
            return;
        }
        Accumulator accumulator = accumulator(type);
        for (long done = first; done < count; done += Accumulator.CAPACITY) {
            int block = (int) Math.min(Accumulator.CAPACITY, count - done);
            long at = done * type.bytes();
            accumulator.load(type, sources[0], sourceByteOffsets[0] + at, block);
            for (int part = 1; part < parts; part++) {
                accumulator.fold(type, op, sources[part], sourceByteOffsets[part] + at, block);
            }
            if (op == ReduceOp.AVERAGE) {
                accumulator.divide(type, parts, block);
            }
            accumulator.store(type, destination, destinationByteOffset + at, block);
        }
    }

    private Accumulator accumulator(DataType type) {
        return switch (type) {
            case FP32, FP16, BF16 -> {
                if (floats == null) {
                    floats = new FloatAccumulator();
                }
                yield floats;
            }
            case FP64 -> {
                if (doubles == null) {
                    doubles = new DoubleAccumulator();
                }
                yield doubles;
            }
            case INT8, UINT8, INT32, INT64 -> {
                if (integers == null) {
                    integers = new IntegerAccumulator();
                }
                yield integers;
            }
        };
    }
}
