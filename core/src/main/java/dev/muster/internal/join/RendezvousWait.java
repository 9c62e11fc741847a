package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Cuts a wait on the rendezvous into slices, between which the waiter looks for reasons to give up. */
final class RendezvousWait {
    private static final long SHORTEST_SLICE_NANOS = 2_000_000;
    private static final long LONGEST_SLICE_NANOS = 250_000_000;

    private final long start = System.nanoTime();
    private final Duration timeout;

    RendezvousWait(Duration timeout) {
        this.timeout = timeout;
    }

    /**
     * Returns the length of the next slice. Slices grow with the wait, so that a thousand waiting threads do not crowd
     * out the one that they wait for.
     */
    Duration slice() {
        long slice = Math.clamp(elapsed() / 2, SHORTEST_SLICE_NANOS, LONGEST_SLICE_NANOS);
        return Duration.ofNanos(Math.max(0, Math.min(slice, remaining())));
    }

    /** Returns whether the wait has lasted so long that looking for a dead peer no longer delays a healthy job. */
    boolean isLong() {
        return elapsed() >= LONGEST_SLICE_NANOS;
    }

    Duration timeLeft() {
        return Duration.ofNanos(Math.max(0, remaining()));
    }

    boolean isOver() {
        return remaining() <= 0;
    }

    CommunicationException timedOut(List<Integer> missing, String activity) {
        return new CommunicationException(
                Reason.TIMEOUT,
                missing,
                StoreEncoding.ranks(missing) + " did not " + activity + " within " + timeout.toMillis() / 1000.0
                        + " s");
    }

    static void checkInterrupt(int rank, String activity) {
        if (Thread.currentThread().isInterrupted()) {
            throw new CommunicationException(
                    Reason.INTERRUPTED, List.of(rank), "rank " + rank + " was interrupted waiting to " + activity);
        }
    }

    private long remaining() {
        return TimeUnit.NANOSECONDS.convert(timeout) - elapsed();
    }

    private long elapsed() {
        return System.nanoTime() - start;
    }
}
