package dev.muster;

final class Threads {
    private Threads() {}

    /** Starts a thread, and returns once it has gone to sleep waiting for a peer. */
    static Thread startAndAwaitSleep(Runnable call) throws InterruptedException {
        Thread thread = Thread.ofPlatform().daemon().start(call);
        while (thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING) {
            Thread.sleep(1);
        }
        return thread;
    }
}
