package dev.muster.cli.internal.bench;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * The code that is timed. Its methods are small, so that the JIT compiles each early and whole. The comparison with
 * MPI, {@code loop.c}, has the same three in C; keep them alike.
 */
final class TimedLoop {
    static final int CACHE_LINE = 64;

    /**
     * The loops over lines cast to these. Left to guess the class from profiles that the whole JVM shares, the compiler
     * now and then makes two virtual calls for each line, which takes longer than the collective; see {@code
     * SegmentCastBenchmark}.
     */
    private static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

    private static final Class<? extends MemorySegment> HEAP =
            MemorySegment.ofArray(new float[0]).getClass();

    private final Runnable call;
    private final Runnable finish;
    private final MemorySegment input;
    private final MemorySegment output;
    private final boolean touch;

    /** What was read is what is written next, so that the compiler can drop neither. */
    private byte carried;

    /** {@code finish} waits for calls that were only enqueued. */
    TimedLoop(Runnable call, Runnable finish, MemorySegment input, MemorySegment output, boolean touch) {
        this.call = call;
        this.finish = finish;
        this.input = input;
        this.output = output;
        this.touch = touch;
    }

    /** Returns a loop that waits for each call, and then runs {@code next}. */
    TimedLoop waitingAfterEachCall(Runnable next) {
        Runnable blockingCall = () -> {
            call.run();
            finish.run();
            next.run();
        };
        return new TimedLoop(blockingCall, () -> {}, input, output, touch);
    }

    void run(int iterations) {
        for (int i = 0; i < iterations; i++) {
            if (touch) {
                writeLines(input, carried);
            }
            call.run();
            if (touch) {
                carried = readLines(output);
            }
        }
        finish.run();
    }

    double meanNanos(int iterations) {
        long start = System.nanoTime();
        run(iterations);
        return (double) (System.nanoTime() - start) / iterations;
    }

    /** Returns the shortest time that the given share of the iterations stayed within. */
    long nanosAtPercentile(int iterations, double percentile) {
        long[] nanos = new long[iterations];
        long last = System.nanoTime();
        for (int i = 0; i < iterations; i++) {
            run(1);
            long now = System.nanoTime();
            nanos[i] = now - last;
            last = now;
        }
        return percentileOf(nanos, percentile);
    }

    static long percentileOf(long[] nanos, double percentile) {
        Arrays.sort(nanos);
        return nanos[Math.max(0, (int) Math.ceil(percentile * nanos.length / 100) - 1)];
    }

    private static void writeLines(MemorySegment segment, byte value) {
        MemorySegment memory = NATIVE.isInstance(segment) ? NATIVE.cast(segment) : HEAP.cast(segment);
        int lines = lines(memory);
        for (int line = 0; line < lines; line++) {
            memory.set(JAVA_BYTE, (long) line * CACHE_LINE, value);
        }
    }

    private static byte readLines(MemorySegment segment) {
        MemorySegment memory = NATIVE.isInstance(segment) ? NATIVE.cast(segment) : HEAP.cast(segment);
        int lines = lines(memory);
        int sum = 0;
        for (int line = 0; line < lines; line++) {
            sum += memory.get(JAVA_BYTE, (long) line * CACHE_LINE);
        }
        return (byte) sum;
    }

    /** An int, because a loop over a long becomes two nested ones that take longer to enter than a small call's lines. */
    private static int lines(MemorySegment memory) {
        return Math.toIntExact((memory.byteSize() + CACHE_LINE - 1) / CACHE_LINE);
    }
}
