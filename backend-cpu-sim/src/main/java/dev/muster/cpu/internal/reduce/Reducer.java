package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.lang.foreign.MemorySegment;

/**
 * Folds equally long runs of elements into one, as {@link ReduceOp} specifies.
 *
 * <p>An element's result depends on its inputs alone: not on its position, the count or the implementation. To that
 * end every NaN that comes of two or more parts is the positive quiet NaN with no payload. A single part is copied.
 *
 * <p>A reducer owns scratch memory, so one thread uses it at a time.
 */
public interface Reducer {
    /** Returns the fastest reducer that this JVM can run. It holds no scratch memory until it needs some. */
    static Reducer create(Settings settings) {
        if (VectorSupport.obstacle().isPresent()) {
            return new ScalarReducer();
        }
        return new VectorReducer(
                settings.get(Setting.WARMUP).orElse(true) ? KernelWarmup.IN_BACKGROUND : KernelWarmup.ON_CALLER);
    }

    /** Says what {@link #create} gives and, if that is scalar code, why and what would help. */
    static String description() {
        return VectorSupport.description();
    }

    /**
     * Folds {@code bytes} of each of the first {@code parts} sources, first to last, into the destination.
     *
     * <p>Offsets are in bytes, and need no alignment. The destination is either exactly one of the source runs or overlaps
     * none.
     */
    void reduce(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationOffset,
            long bytes);
}
