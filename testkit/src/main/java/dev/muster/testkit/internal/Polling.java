package dev.muster.testkit.internal;

import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits for what another process does to a file. */
final class Polling {
    private static final long SHORTEST_PAUSE_NANOS = 200_000;
    private static final long LONGEST_PAUSE_NANOS = 20_000_000;

    private Polling() {}

    /** The pauses grow with the wait, so that idle ranks leave the cores to the others. */
    static void until(BooleanSupplier condition) throws InterruptedException {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            long waited = System.nanoTime() - start;
            Thread.sleep(Duration.ofNanos(Math.clamp(waited / 8, SHORTEST_PAUSE_NANOS, LONGEST_PAUSE_NANOS)));
        }
    }
}
