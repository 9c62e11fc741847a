package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The one policy for waiting on peers: spin, then yield, then sleep, and give up for a reason that names them.
 *
 * <p>A reason to give up is thrown only after the caller has looked once more. A peer may have done its part and then
 * closed, between the caller's last look and this one's.
 */
final class PeerWait {
    /** Some tens of microseconds. A yield can cost far more, if another thread then keeps the core for its whole slice. */
    private static final int MOST_SPINS = 1024;

    /** A yield that takes longer than this has let another thread run. */
    private static final long SWITCH_NANOS = 1_500;

    /** How often a member that shares its core tries to get one of its own. */
    private static final long RETRY_NANOS = 10_000_000;

    private static final long YIELD_NANOS = 1_000_000;
    private static final long SHORTEST_SLEEP_NANOS = 20_000;
    private static final long LONGEST_SLEEP_NANOS = 2_000_000;

    /** A wake-up measured 85 microseconds on a virtual machine, so a rank that seems to be idle sleeps longer. */
    private static final long IDLE_SLEEP_NANOS = 10_000_000;

    private static final long IDLE_AFTER_NANOS = 500_000_000;

    /** In a large simulation the sleepers' wake-ups would otherwise take all the time that there is. */
    private static final long SHORTEST_SLEEP_NANOS_PER_THREAD = 10_000;

    private static final long LONGEST_SLEEP_NANOS_PER_THREAD = 100_000;

    /** More threads than this leave no core to spin on, so a waiter sleeps at once. */
    private static final int MOST_EAGER_THREADS = 64;

    private static final long DEATH_CHECK_NANOS = 200_000_000;

    private final Membership membership;
    private final Duration timeout;
    private final long yieldNanos;
    private final long shortestSleep;
    private final long longestSleep;
    private int spinLimit;
    private int pauses;
    private boolean spunOut;
    private boolean coreIsShared;
    private long lastRetry = System.nanoTime();
    private long since;
    private long nextDeathCheck;
    private @Nullable CommunicationException reason;

    /** Tests whether a wait is for a member. */
    interface Awaited extends IntPredicate {
        /** Returns the failure to report if an awaited member is in a call that waits for this one's to end. */
        default @Nullable CommunicationException mismatch() {
            return null;
        }
    }

    PeerWait(Membership membership, Duration timeout, int worldSize) {
        this.membership = membership;
        this.timeout = timeout;
        boolean crowded = membership.isSimulated() && worldSize > MOST_EAGER_THREADS;
        yieldNanos = crowded ? 0 : YIELD_NANOS;
        spinLimit = crowded ? 0 : MOST_SPINS;
        shortestSleep = crowded ? worldSize * SHORTEST_SLEEP_NANOS_PER_THREAD : SHORTEST_SLEEP_NANOS;
        longestSleep = crowded ? worldSize * LONGEST_SLEEP_NANOS_PER_THREAD : LONGEST_SLEEP_NANOS;
    }

    /** Starts a new wait, or notes that the present one has made progress. */
    void reset() {
        if (pauses != 0) {
            // Spinning keeps a peer that needs this very core from running, so it shrinks where yields let others run.
            spinLimit = coreIsShared || yieldNanos == 0 ? spinLimit / 4 : Math.min(MOST_SPINS, 2 * spinLimit + 1);
            pauses = 0;
            spunOut = false;
            coreIsShared = false;
            reason = null;
        }
    }

    /** Passes some time, after a look has found that the {@code awaited} members have yet to act. */
    void pause(Call call, Awaited awaited) {
        if (pauses < spinLimit) {
            pauses++;
            Thread.onSpinWait();
        } else {
            rest(call, awaited);
        }
    }

    private void rest(Call call, Awaited awaited) {
        if (reason != null) {
            throw reason;
        }
        call.checkAborted();
        if (!spunOut) {
            spunOut = true;
            pauses++;
            since = System.nanoTime();
            nextDeathCheck = DEATH_CHECK_NANOS;
        }
        long now = System.nanoTime();
        long waited = now - since;
        if (waited < yieldNanos) {
            yieldCore(now);
            return;
        }
        reason = reasonToGiveUp(call, awaited, waited);
        if (reason == null) {
            long longest = waited < IDLE_AFTER_NANOS ? longestSleep : Math.max(longestSleep, IDLE_SLEEP_NANOS);
            LockSupport.parkNanos(Math.clamp(waited / 16, shortestSleep, longest));
        }
    }

    /**
     * Two members that keep yielding one core to each other both look busy and cache-hot to Linux, which leaves them there
     * while another core idles. It does move a thread that wakes up. So a member that shares its core naps now and then,
     * and afterwards tries spinning again.
     */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only shortens the wait; nothing depends on it.
    private void yieldCore(long now) {
        if (spinLimit == 0 && now - lastRetry >= RETRY_NANOS) {
            lastRetry = now;
            LockSupport.parkNanos(1);
            spinLimit = MOST_SPINS;
            return;
        }
        Thread.yield();
        coreIsShared |= System.nanoTime() - now > SWITCH_NANOS;
    }

    private @Nullable CommunicationException reasonToGiveUp(Call call, Awaited awaited, long waited) {
        CommunicationException found = membership.failure(awaited);
        if (found == null) {
            found = membership.closure(awaited);
        }
        if (found == null) {
            found = awaited.mismatch();
        }
        boolean late = call.remainingNanos() <= 0;
        if (found == null && (late || waited >= nextDeathCheck)) {
            nextDeathCheck = waited + DEATH_CHECK_NANOS;
            found = membership.death();
        }
        if (found == null && late) {
            String predicate = "kept rank " + membership.worldRank(membership.self()) + " waiting in "
                    + call.operation() + " past its deadline of " + timeout.toMillis() / 1000.0 + " s";
            found = membership.blame(Reason.TIMEOUT, awaited, predicate);
        }
        return found;
    }
}
