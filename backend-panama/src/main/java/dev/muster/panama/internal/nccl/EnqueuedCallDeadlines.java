package dev.muster.panama.internal.nccl;

import dev.muster.memory.DeviceEvent;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * The calls that are on streams, in the order in which they run. NCCL's kernels wait for ever, so their time is kept
 * here: a call's begins when it is enqueued, or later, when the one before it is seen to have ended. Safe for concurrent
 * use.
 */
final class EnqueuedCallDeadlines implements AutoCloseable {
    private final Deque<Pending> pending = new ArrayDeque<>();
    private long firstSince;

    private record Pending(DeviceEvent end, long nanos) {}

    /** Takes over the event behind a call. */
    synchronized void add(DeviceEvent end, long nanos) {
        if (pending.isEmpty()) {
            firstSince = System.nanoTime();
        }
        pending.add(new Pending(end, nanos));
    }

    synchronized boolean isEmpty() {
        return pending.isEmpty();
    }

    /** Forgets the calls that have ended, and returns whether the next one is out of time. */
    synchronized boolean isOverdue() {
        while (!pending.isEmpty() && pending.getFirst().end().isComplete()) {
            pending.removeFirst().end().close();
            firstSince = System.nanoTime();
        }
        return !pending.isEmpty()
                && System.nanoTime() - firstSince >= pending.getFirst().nanos();
    }

    @Override
    public synchronized void close() {
        pending.forEach(call -> call.end().close());
        pending.clear();
    }
}
