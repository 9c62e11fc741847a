package dev.muster.cli.internal.bench;

import dev.muster.Rank;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import java.lang.foreign.Arena;

/** Whose memory the calls work on. */
enum BufferOrigin {
    /** Muster's own, which peers read in place. */
    MUSTER,
    /** A {@code float[]}. */
    HEAP,
    /** A native segment of the engine's. */
    NATIVE;

    /** Returns a buffer of at least that size, which can be viewed as any type. */
    Buffer allocate(Rank rank, long bytes) {
        long words = Math.ceilDiv(bytes, Long.BYTES);
        return switch (this) {
            case MUSTER -> rank.allocate(DataType.INT64, words);
            case HEAP -> {
                if (words > Integer.MAX_VALUE / 2) {
                    throw Failure.badInput("no array holds " + bytes + " bytes; lower -e, or use --memory native");
                }
                yield Buffer.wrap(new float[2 * (int) words]);
            }
            // The automatic arena is the one that the JVM limits, so too large a size is an error and not the end of
            // the machine's memory.
            case NATIVE ->
                Buffer.wrap(Arena.ofAuto().allocate(words * Long.BYTES, TimedLoop.CACHE_LINE), DataType.INT64);
        };
    }
}
