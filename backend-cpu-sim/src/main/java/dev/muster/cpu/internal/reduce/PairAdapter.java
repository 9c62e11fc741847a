package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Presents two parts to a reducer as it takes any number of them. */
final class PairAdapter {
    private final Reducer reducer;
    private final MemorySegment[] sources = {MemorySegment.NULL, MemorySegment.NULL};
    private final long[] offsets = new long[2];

    PairAdapter(Reducer reducer) {
        this.reducer = reducer;
    }

    void reduce(
            DataType type,
            ReduceOp op,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            long bytes) {
        sources[0] = left;
        sources[1] = right;
        offsets[0] = leftAt;
        offsets[1] = rightAt;
        reducer.reduce(type, op, sources, offsets, 2, result, resultAt, bytes / type.bytes());
        Arrays.fill(sources, MemorySegment.NULL);
    }
}
