package dev.muster.context;

/**
 * A guard that lets one thread at a time into a {@link ContextParallel}. The communicator refuses a second thread too,
 * but by then that thread would have overwritten scratch memory.
 */
final class CallGuard implements AutoCloseable {
    private Runnable release = () -> {};
    private boolean busy;
    private boolean shut;

    synchronized CallGuard enter() {
        if (shut) {
            throw new IllegalStateException("this ContextParallel is closed");
        }
        if (busy) {
            throw new IllegalStateException(
                    "another thread is using this ContextParallel; give each thread its own, on a group of its own");
        }
        busy = true;
        return this;
    }

    /** Ends the call that {@link #enter} admitted. */
    @Override
    public synchronized void close() {
        busy = false;
        if (shut) {
            release.run();
        }
    }

    /**
     * Refuses all further calls, and runs {@code release} as soon as none is in progress. Only the first has effect.
     */
    synchronized void shut(Runnable release) {
        if (!shut) {
            shut = true;
            this.release = release;
            if (!busy) {
                release.run();
            }
        }
    }
}
