package dev.muster.cpu.internal.collective;

import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads that help one rank's calls with their lanes. The calling thread always works too, and does all the work
 * if there are no helpers or another call has them. An executor would allocate for each task.
 */
final class LanePool implements AutoCloseable {
    /** Work in lanes that do not depend on each other. */
    interface Job {
        /** Runs one lane; {@code worker} is 0 on the calling thread, and no two threads have the same at once. */
        void run(int lane, int worker);
    }

    private final int helpers;
    private final int rank;
    private final List<Thread> threads = new ArrayList<>();
    private final AtomicBoolean taken = new AtomicBoolean();
    private final AtomicInteger unclaimed = new AtomicInteger();
    private final AtomicInteger unfinished = new AtomicInteger();

    /** Published by setting {@code unclaimed}, and unchanged until {@code unfinished} is zero. */
    private Job job = (_, _) -> {};

    private volatile @Nullable Throwable failure;
    private volatile boolean closed;

    private LanePool(RankContext owner) {
        helpers = owner.settings().get(Setting.LANE_THREADS).orElse(0);
        rank = owner.worldRank();
    }

    static LanePool of(RankContext owner) {
        return owner.shared(LanePool.class, () -> new LanePool(owner));
    }

    /** Returns the number of threads that may work on a job, the caller included. */
    int workers() {
        return helpers + 1;
    }

    /** Runs all lanes, and returns or throws only when no helper is left in any. */
    void run(Job job, int lanes, boolean shareable) {
        if (helpers == 0 || !shareable || !taken.compareAndSet(false, true)) {
            for (int lane = 0; lane < lanes; lane++) {
                job.run(lane, 0);
            }
            return;
        }
        try {
            startHelpers();
            share(job, lanes);
        } finally {
            taken.set(false);
        }
    }

    @SuppressWarnings("ThreadPriorityCheck") // Yielding only shortens the wait; nothing depends on it.
    private void share(Job job, int lanes) {
        this.job = job;
        failure = null;
        unfinished.set(lanes);
        unclaimed.set(lanes);
        for (int i = 0; i < Math.min(helpers, lanes - 1); i++) {
            LockSupport.unpark(threads.get(i));
        }
        work(0);
        while (unfinished.get() > 0) {
            Thread.yield();
        }
        Throwable thrown = failure;
        if (thrown != null) {
            throw new IllegalStateException("a lane failed: " + thrown, thrown);
        }
    }

    private void startHelpers() {
        while (threads.size() < helpers) {
            int worker = threads.size() + 1;
            threads.add(Thread.ofPlatform()
                    .name("muster-lanes-" + rank + "-" + worker)
                    .daemon()
                    .start(() -> help(worker)));
        }
    }

    private void help(int worker) {
        while (!closed) {
            work(worker);
            LockSupport.park(this);
            // A set flag would turn parking into spinning.
            var _ = Thread.interrupted();
        }
    }

    private void work(int worker) {
        for (int claim = claim(); claim > 0; claim = claim()) {
            try {
                job.run(claim - 1, worker);
            } catch (Throwable e) {
                failure = e;
            } finally {
                unfinished.decrementAndGet();
            }
        }
    }

    private int claim() {
        return unclaimed.getAndUpdate(left -> Math.max(0, left - 1));
    }

    @Override
    public void close() {
        closed = true;
        threads.forEach(LockSupport::unpark);
    }
}
