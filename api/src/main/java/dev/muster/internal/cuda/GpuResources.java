package dev.muster.internal.cuda;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What one rank holds of its GPU, for its device and its groups to share. Safe for concurrent use.
 *
 * <p>Nothing goes back to the driver while the rank runs, because freeing waits for every kernel of the context, and
 * one of them may be waiting for this rank's next launch. It all goes when the rank has closed and its last group has
 * let go.
 */
public final class GpuResources implements AutoCloseable {
    /** Ranks usually close together. One that is early leaves the freeing to the thread of its last group. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(2);

    private final GpuDriver driver;
    private final MemoryPool memory;
    private final PinnedPool pinned;
    private final EventPool events;
    private final Courier courier;
    private final AtomicInteger holders = new AtomicInteger(1);
    private volatile boolean freed;

    /** Takes over a driver, and closes it last. */
    public GpuResources(GpuDriver driver) {
        this.driver = driver;
        memory = new MemoryPool(driver.memory());
        pinned = new PinnedPool(driver.memory());
        events = new EventPool(driver.streams());
        courier = new Courier(driver.streams(), pinned);
    }

    GpuDriver driver() {
        return driver;
    }

    public MemoryPool memory() {
        return memory;
    }

    public PinnedPool pinned() {
        return pinned;
    }

    EventPool events() {
        return events;
    }

    public Courier courier() {
        return courier;
    }

    /** Keeps everything, even past the rank's close, until a matching {@link #release}. */
    public void retain() {
        holders.incrementAndGet();
    }

    public void release() {
        if (holders.decrementAndGet() == 0) {
            try (driver;
                    events;
                    pinned;
                    memory;
                    courier) {
                // Freeing waits for the context's kernels, but copies and Java tasks may still be enqueued as well.
                memory.awaitFences();
            } finally {
                freed = true;
            }
        }
    }

    @Override
    public void close() {
        release();
        Polling.atMost(CLOSE_PATIENCE, () -> freed);
    }
}
