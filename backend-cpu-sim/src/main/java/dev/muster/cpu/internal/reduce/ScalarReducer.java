package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Reduces without the Vector API. A block is stored only once all its parts are read, so it may replace any one. */
final class ScalarReducer implements Reducer {
    private @Nullable FloatAccumulator floats;
    private @Nullable DoubleAccumulator doubles;
    private @Nullable IntegerAccumulator integers;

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
        reduceFrom(0, type, op, sources, offsets, parts, destination, destinationOffset, bytes);
    }

    /** Reduces what follows the first {@code done} bytes. */
    void reduceFrom(
            long done,
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationOffset,
            long bytes) {
        if (parts == 1) {
            MemorySegment.copy(sources[0], offsets[0] + done, destination, destinationOffset + done, bytes - done);
            return;
        }
        Accumulator accumulator = accumulator(type);
        long blockBytes = (long) Accumulator.CAPACITY * type.bytes();
        for (long at = done; at < bytes; at += blockBytes) {
            int count = (int) Math.min(blockBytes, bytes - at) / type.bytes();
            accumulator.load(type, sources[0], offsets[0] + at, count);
            for (int part = 1; part < parts; part++) {
                accumulator.fold(type, op, sources[part], offsets[part] + at, count);
            }
            if (op == ReduceOp.AVERAGE) {
                accumulator.divide(type, parts, count);
            }
            accumulator.store(type, destination, destinationOffset + at, count);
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
