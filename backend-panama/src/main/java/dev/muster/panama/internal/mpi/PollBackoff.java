package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Passes the time between polls of MPI: not at all at first, then by yielding, then by sleeping. */
final class PollBackoff {
    /** About one round trip between two hosts. */
    private static final long SPIN_NANOS = 20_000;

    private static final long YIELD_NANOS = 1_000_000;
    private static final long SHORTEST_SLEEP_NANOS = 20_000;
    private static final long LONGEST_SLEEP_NANOS = 2_000_000;

    private boolean waiting;
    private long since;

    /** Starts a new wait, or notes that the present one has made progress. */
    void reset() {
        waiting = false;
    }

    /** Passes some time, and returns whether the wait has become a long one. */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only lets a peer on this core run sooner.
    boolean pause() {
        long now = System.nanoTime();
        if (!waiting) {
            waiting = true;
            since = now;
        }
        long waited = now - since;
        if (waited >= YIELD_NANOS) {
            sleep(waited, LONGEST_SLEEP_NANOS);
            return true;
        }
        if (waited >= SPIN_NANOS) {
            Thread.yield();
        }
        return false;
    }

    /** Sleeps for a small part of the time that has already been waited. */
    static void sleep(long waitedNanos, long longestNanos) {
        LockSupport.parkNanos(Math.clamp(waitedNanos / 16, SHORTEST_SLEEP_NANOS, longestNanos));
    }

    static String seconds(Duration duration) {
        return duration.toMillis() / 1000.0 + " s";
    }

    static CommunicationException interrupted(int rank, String awaited) {
        return new CommunicationException(
                Reason.INTERRUPTED, List.of(rank), "rank " + rank + " was interrupted waiting for " + awaited);
    }
}
