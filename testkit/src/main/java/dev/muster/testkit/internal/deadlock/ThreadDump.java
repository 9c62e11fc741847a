package dev.muster.testkit.internal.deadlock;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All threads of the JVM at one instant, but for unrelated threads and the one that looks.
 *
 * <p>Any of them counts, since an engine may hand a call to a pool that it shares with others. Virtual threads are not
 * listed, but show through their carriers, timers and pollers.
 *
 * @param version that of the registry before the threads were read
 */
record ThreadDump(long version, Map<Long, Sample> threads) {
    /** A poller that has gone back to sleep twice has looked, from start to end, at least once. */
    private static final int POLLS = 2;

    /** One thread; {@code awaited} is what its {@code peerWait} in the registry lacked, if it has one. */
    record Sample(
            ThreadInfo thread,
            ThreadActivity activity,
            @Nullable PendingWait peerWait,
            List<Integer> awaited) {
        boolean hasNotMovedSince(Sample earlier) {
            long sleeps = thread.getWaitedCount() - earlier.thread.getWaitedCount();
            return activity == earlier.activity
                    && switch (activity) {
                        case WAITING_FOR_THREAD ->
                            sleeps == 0 && thread.getBlockedCount() == earlier.thread.getBlockedCount();
                        default -> true;
                    };
        }

        /** A backend that blocks in the kernel, or until it is woken, never has to look. */
        boolean hasPolledSince(Sample earlier) {
            return activity != ThreadActivity.POLLING
                    || thread.getWaitedCount() - earlier.thread.getWaitedCount() >= POLLS
                    || (peerWait != null && isBlocking() && earlier.isBlocking());
        }

        private boolean isBlocking() {
            return thread.isInNative() || thread.getThreadState() == Thread.State.WAITING;
        }
    }

    static ThreadDump take(WaitRegistry registry) {
        long version = registry.version();
        Map<Long, PendingWait> waits = registry.waits();
        Map<Long, Sample> threads = new HashMap<>();
        ThreadInfo[] all = ManagementFactory.getThreadMXBean().dumpAllThreads(false, false);
        Set<Long> ids = Stream.of(all).map(ThreadInfo::getThreadId).collect(Collectors.toSet());
        for (ThreadInfo thread : all) {
            PendingWait peerWait = waits.get(thread.getThreadId());
            List<Integer> awaited =
                    peerWait == null ? List.of() : peerWait.awaited().get();
            ThreadActivity activity = peerWait == null
                    ? ThreadActivity.of(thread, ids)
                    : awaited.isEmpty() ? ThreadActivity.ACTIVE : ThreadActivity.POLLING;
            if (activity != ThreadActivity.UNRELATED
                    && thread.getThreadId() != Thread.currentThread().threadId()) {
                threads.put(thread.getThreadId(), new Sample(thread, activity, peerWait, awaited));
            }
        }
        return new ThreadDump(version, threads);
    }

    /** Returns the names of the threads that could still move by themselves. */
    List<String> active() {
        return threads.values().stream()
                .filter(sample -> sample.activity() == ThreadActivity.ACTIVE)
                .map(sample -> sample.thread().getThreadName())
                .sorted()
                .toList();
    }

    /** Returns whether the same threads are in the same waits, and no sleeper has been woken in between. */
    boolean isSameAs(ThreadDump earlier) {
        return version == earlier.version && holdsForEach(earlier, Sample::hasNotMovedSince);
    }

    /** Returns whether each poller has had the chance to see all that was done before the earlier snapshot. */
    boolean allHavePolledSince(ThreadDump earlier) {
        return holdsForEach(earlier, Sample::hasPolledSince);
    }

    private boolean holdsForEach(ThreadDump earlier, BiPredicate<Sample, Sample> test) {
        return threads.size() == earlier.threads.size()
                && threads.entrySet().stream().allMatch(now -> {
                    Sample then = earlier.threads.get(now.getKey());
                    return then != null && test.test(now.getValue(), then);
                });
    }
}
