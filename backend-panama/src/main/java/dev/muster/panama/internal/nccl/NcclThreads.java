package dev.muster.panama.internal.nccl;

import dev.muster.cuda.internal.GpuPolling;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The threads of a rank's {@link NcclWatchdog}s, which the rank gives a moment to end when it closes. */
final class NcclThreads implements AutoCloseable {
    /** NCCL's start-up may need more than 2 MB, and a JVM's threads have 1 MB. */
    private static final long STACK_BYTES = 16 << 20;

    /**
     * How long a closing rank waits for the threads. Ranks usually close together, and one that is early leaves the
     * rest to them.
     */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    /** Returns a thread that has not been started. */
    Thread newThread(String group, Runnable work) {
        return Thread.ofPlatform()
                .daemon()
                .name("muster-nccl-" + group)
                .stackSize(STACK_BYTES)
                .unstarted(() -> {
                    threads.add(Thread.currentThread());
                    try {
                        work.run();
                    } finally {
                        threads.remove(Thread.currentThread());
                    }
                });
    }

    /** Returns whether the rank is closing or has closed. */
    boolean isClosed() {
        return closed;
    }

    @Override
    public void close() {
        closed = true;
        GpuPolling.atMost(CLOSE_TIMEOUT, threads::isEmpty);
    }
}
