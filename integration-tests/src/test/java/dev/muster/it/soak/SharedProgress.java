package dev.muster.it.soak;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;

/** What ranks show to each other and to their supervisor, apart from Muster. It outlives a rank that is killed. */
@SuppressWarnings("EnumOrdinal") // All processes run the same classes.
final class SharedProgress {
    private static final VarHandle LONG = JAVA_LONG.varHandle();
    private static final long PROGRESS = 0;
    private static final long PHASE = 0;
    private static final long ARRIVAL = 8;
    private static final long ROW_BYTES = 128;

    private final MemorySegment memory;

    SharedProgress(Path file, int ranks) throws IOException {
        try (FileChannel channel = FileChannel.open(file, CREATE, READ, WRITE)) {
            memory = channel.map(MapMode.READ_WRITE, 0, row(ranks), Arena.ofAuto());
        }
    }

    private static long row(int rank) {
        return (rank + 1) * ROW_BYTES;
    }

    void enter(int rank, Phase phase) {
        LONG.setVolatile(memory, row(rank) + PHASE, (long) phase.ordinal());
        var _ = (long) LONG.getAndAdd(memory, PROGRESS, 1L);
    }

    Phase phase(int rank) {
        return Phase.values()[(int) read(row(rank) + PHASE)];
    }

    /** Returns a number that grows whenever any rank gets on. */
    long progress() {
        return read(PROGRESS);
    }

    void arrive(int rank, long barrier) {
        LONG.setVolatile(memory, row(rank) + ARRIVAL, barrier);
    }

    boolean hasArrived(int rank, long barrier) {
        return read(row(rank) + ARRIVAL) == barrier;
    }

    private long read(long offset) {
        return (long) LONG.getVolatile(memory, offset);
    }
}
