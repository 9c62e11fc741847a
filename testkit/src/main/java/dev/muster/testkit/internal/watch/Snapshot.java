package dev.muster.testkit.internal.watch;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * All threads of the JVM at one instant, but for bystanders and the one that looks.
 *
 * <p>Any of them counts, since an engine may hand a call to a pool that it shares with others. Virtual threads are not
 * listed, but show through their carriers, timers and pollers.
 *
 * @param version that of the ledger before the threads were read
 */
record Snapshot(long version, Map<Long, Sighting> threads) {
    /** A poller that has gone back to sleep twice has looked, from start to end, at least once. */
    private static final int LOOKS = 2;

    /** One thread; {@code awaited} is what its {@code stay} in the ledger lacked, if it has one. */
    record Sighting(
            ThreadInfo thread, Stance stance, @Nullable Wait stay, List<Integer> awaited) {
        boolean hasNotMovedSince(Sighting earlier) {
            long sleeps = thread.getWaitedCount() - earlier.thread.getWaitedCount();
            return stance == earlier.stance
                    && switch (stance) {
                        case DORMANT -> sleeps == 0 && thread.getBlockedCount() == earlier.thread.getBlockedCount();
                        default -> true;
                    };
        }

        /** A backend that blocks in the kernel, or until it is woken, never has to look. */
        boolean hasLookedSince(Sighting earlier) {
            return stance != Stance.POLLING
                    || thread.getWaitedCount() - earlier.thread.getWaitedCount() >= LOOKS
                    || (stay != null && isBlocking() && earlier.isBlocking());
        }

        private boolean isBlocking() {
            return thread.isInNative() || thread.getThreadState() == Thread.State.WAITING;
        }
    }

    static Snapshot take(Ledger ledger) {
        long version = ledger.version();
        Map<Long, Wait> waits = ledger.waits();
        Map<Long, Sighting> threads = new HashMap<>();
        for (ThreadInfo thread : ManagementFactory.getThreadMXBean().dumpAllThreads(false, false)) {
            Wait stay = waits.get(thread.getThreadId());
            List<Integer> awaited = stay == null ? List.of() : stay.awaited().get();
            Stance stance = stay == null ? Stance.of(thread) : awaited.isEmpty() ? Stance.ACTIVE : Stance.POLLING;
            if (stance != Stance.BYSTANDER
                    && thread.getThreadId() != Thread.currentThread().threadId()) {
                threads.put(thread.getThreadId(), new Sighting(thread, stance, stay, awaited));
            }
        }
        return new Snapshot(version, threads);
    }

    /** Returns the names of the threads that could still move by themselves. */
    List<String> active() {
        return threads.values().stream()
                .filter(sighting -> sighting.stance() == Stance.ACTIVE)
                .map(sighting -> sighting.thread().getThreadName())
                .sorted()
                .toList();
    }

    /** Returns whether the same threads are in the same waits, and no sleeper has been woken in between. */
    boolean isSameAs(Snapshot earlier) {
        return version == earlier.version && holdsForEach(earlier, Sighting::hasNotMovedSince);
    }

    /** Returns whether each poller has had the chance to see all that was done before the earlier snapshot. */
    boolean allHaveLookedSince(Snapshot earlier) {
        return holdsForEach(earlier, Sighting::hasLookedSince);
    }

    private boolean holdsForEach(Snapshot earlier, BiPredicate<Sighting, Sighting> test) {
        return threads.size() == earlier.threads.size()
                && threads.entrySet().stream().allMatch(now -> {
                    Sighting then = earlier.threads.get(now.getKey());
                    return then != null && test.test(now.getValue(), then);
                });
    }
}
