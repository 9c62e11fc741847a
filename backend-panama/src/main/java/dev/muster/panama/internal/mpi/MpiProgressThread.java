package dev.muster.panama.internal.mpi;

import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * The background thread that keeps MPI making progress on work that no caller waits for. MPI moves data only while it
 * is being called, and cannot wake a thread. So the thread that creates this object polls, ever more slowly while
 * nothing happens, and parks when there is no task.
 */
final class MpiProgressThread {
    private static final long LONGEST_SLEEP_NANOS = 10_000_000;

    private final Thread thread = Thread.currentThread();
    private final BooleanSupplier shutdown;
    private final Queue<Task> pending = new ConcurrentLinkedQueue<>();

    /** Never emptied: MPI may still use the memory of a task that failed. */
    @SuppressWarnings("ModifiedButNotUsed")
    private final List<Task> failed = new ArrayList<>();

    private volatile long lastActivity = System.nanoTime();
    private volatile boolean stopped;

    /** Takes a test of whether MPI has been shut down, after which every task fails. */
    MpiProgressThread(BooleanSupplier shutdown) {
        this.shutdown = shutdown;
    }

    /** Work that is polled until it is finished. */
    @FunctionalInterface
    interface Task {
        /** Does what can be done without waiting, and returns whether the task is finished. */
        boolean advance();
    }

    void add(Task task) {
        pending.add(task);
        noteActivity();
        LockSupport.unpark(thread);
    }

    /** Says that more work is likely to come soon. */
    void noteActivity() {
        lastActivity = System.nanoTime();
    }

    /** Advances the tasks until {@link #stop}. */
    void serve() {
        while (!stopped) {
            if (advance()) {
                LockSupport.park();
            } else {
                PollBackoff.sleep(System.nanoTime() - lastActivity, LONGEST_SLEEP_NANOS);
            }
            // A stray interrupt would end every later sleep at once.
            var _ = Thread.interrupted();
        }
    }

    void stop() {
        stopped = true;
        LockSupport.unpark(thread);
    }

    /** Advances each task once, on any thread, and returns whether none is left. */
    synchronized boolean advance() {
        pending.removeIf(this::isFinished);
        return pending.isEmpty();
    }

    private boolean isFinished(Task task) {
        try {
            return task.advance();
        } catch (RuntimeException | Error e) {
            // The other tasks go on: the job's store is one of them.
            System.getLogger("dev.muster")
                    .log(
                            shutdown.getAsBoolean() ? Level.DEBUG : Level.WARNING,
                            "Giving up on background work of MPI",
                            e);
            failed.add(task);
            return true;
        }
    }
}
