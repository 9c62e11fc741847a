package dev.muster.microbenchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.TimeUnit;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Times the four ways in which Muster uses a segment, with and without a cast to its class. The same code has first seen
 * other kinds of segment, as it has in an engine that gives Muster arrays, native memory and Muster's own buffers.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(3)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 2, time = 1)
public class SegmentCastBenchmark {
    private static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();
    private static final VarHandle LONG = JAVA_LONG.varHandle();
    private static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();
    private static final int RUN_BYTES = 8192;
    private static final int CACHE_LINE = 64;

    @Param({"false", "true"})
    public boolean cast;

    private MemorySegment mapped;

    @Setup
    public void useSeveralKindsOfSegment() throws IOException {
        try (FileChannel file = FileChannel.open(Files.createTempFile("muster", null), READ, WRITE, DELETE_ON_CLOSE)) {
            mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 2 * RUN_BYTES, Arena.ofAuto());
        }
        List<MemorySegment> kinds = List.of(
                mapped,
                Arena.ofAuto().allocate(2 * RUN_BYTES, CACHE_LINE),
                MemorySegment.ofArray(new float[2 * RUN_BYTES / Float.BYTES]),
                MemorySegment.ofArray(new long[2 * RUN_BYTES / Long.BYTES]));
        for (int round = 0; round < 5000; round++) {
            for (MemorySegment kind : kinds) {
                if (kind.maxByteAlignment() >= Long.BYTES) {
                    incrementFlag(kind);
                }
                copyShortRun(kind);
                addVectors(kind, CACHE_LINE);
                writeLines(kind, CACHE_LINE);
            }
        }
    }

    /** As {@code ControlFile} reads and posts a flag. */
    @Benchmark
    public void flag() {
        incrementFlag(segment());
    }

    /** As {@code Segments} copies a small message. */
    @Benchmark
    public void copy() {
        copyShortRun(segment());
    }

    /** As the kernels of reductions and of the scan work on vectors. */
    @Benchmark
    public void vectors() {
        addVectors(segment(), RUN_BYTES);
    }

    /** As {@code bench --touch} writes its input. */
    @Benchmark
    public void lines() {
        writeLines(segment(), RUN_BYTES);
    }

    private MemorySegment segment() {
        return cast ? NATIVE.cast(mapped) : mapped;
    }

    private static void incrementFlag(MemorySegment memory) {
        LONG.setRelease(memory, 0L, (long) LONG.getAcquire(memory, 0L) + 1);
    }

    private static void copyShortRun(MemorySegment memory) {
        MemorySegment.copy(memory, JAVA_BYTE, 0, memory, JAVA_BYTE, RUN_BYTES, 32);
    }

    private static void addVectors(MemorySegment memory, int bytes) {
        for (int at = 0; at < bytes; at += FLOATS.vectorByteSize()) {
            FloatVector.fromMemorySegment(FLOATS, memory, at, ORDER)
                    .add(FloatVector.fromMemorySegment(FLOATS, memory, (long) RUN_BYTES + at, ORDER))
                    .intoMemorySegment(memory, at, ORDER);
        }
    }

    private static void writeLines(MemorySegment memory, int bytes) {
        for (int at = 0; at < bytes; at += CACHE_LINE) {
            memory.set(JAVA_BYTE, at, (byte) 0);
        }
    }
}
