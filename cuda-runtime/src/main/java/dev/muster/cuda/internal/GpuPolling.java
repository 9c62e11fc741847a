package dev.muster.cuda.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.muster.provider.MusterException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for the GPU. The driver's own waits cannot be interrupted, and would pin a virtual thread's carrier. */
public final class GpuPolling {
    private static final long PARK_NANOS = 100_000;
    private static final long YIELD_NANOS = 200_000;

    private GpuPolling() {}

    /** Waits until a condition holds or the thread is interrupted. */
    static void until(BooleanSupplier done) {
        long start = System.nanoTime();
        while (!done.getAsBoolean()) {
            if (Thread.currentThread().isInterrupted()) {
                throw new MusterException("interrupted while waiting for the GPU");
            }
            pause(start);
        }
    }

    /** Waits for work that depends on no peer, and uses memory which must not be given up before it ends. */
    public static void uninterruptiblyUntil(BooleanSupplier done) {
        boolean interrupted = false;
        long start = System.nanoTime();
        try {
            while (!done.getAsBoolean()) {
                interrupted |= Thread.interrupted();
                pause(start);
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Waits until a condition holds or the time is up, whether or not the thread is interrupted. */
    public static void atMost(Duration patience, BooleanSupplier done) {
        long start = System.nanoTime();
        uninterruptiblyUntil(() -> done.getAsBoolean() || System.nanoTime() - start >= NANOSECONDS.convert(patience));
    }

    /** Lets a little time pass, in a wait that began at {@code start}. */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only shortens the wait; nothing depends on it.
    public static void pause(long start) {
        if (System.nanoTime() - start < YIELD_NANOS) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(PARK_NANOS);
        }
    }
}
