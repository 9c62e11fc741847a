package dev.muster.cuda.internal;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * What one rank holds of its GPU, for its device and its groups to share. Safe for concurrent use.
 *
 * <p>Nothing goes back to the driver while the rank runs, because freeing waits for every kernel of the context, and
 * one of them may be waiting for this rank's next launch. It all goes to the {@link SharedGpu} when the rank has closed and
 * its last group has let go.
 */
public final class GpuResources implements AutoCloseable {
    /** Ranks usually close together. One that is early leaves the freeing to the thread of its last group. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(2);

    private final SharedGpu shared;
    private final GpuDriver driver;
    private final DeviceMemoryPool memory;
    private final PinnedPool pinned;
    private final EventPool events;
    private final SynchronousStreams courier;
    private final AtomicInteger holders = new AtomicInteger(1);
    private volatile boolean freed;

    /** Opens a driver for the GPU of an ordinal, unless a rank of this process has opened one under the same key. */
    public GpuResources(int ordinal, Object key, Supplier<? extends GpuDriver> open) {
        shared = SharedGpu.retain(ordinal);
        try {
            driver = shared.driver(key, open);
        } catch (RuntimeException | Error e) {
            shared.release();
            throw e;
        }
        memory = new DeviceMemoryPool(shared.memory(driver));
        pinned = new PinnedPool(shared.memory(driver));
        events = new EventPool(driver.streams());
        courier = new SynchronousStreams(driver.streams(), pinned);
    }

    public GpuDriver driver() {
        return driver;
    }

    public DeviceMemoryPool memory() {
        return memory;
    }

    public PinnedPool pinned() {
        return pinned;
    }

    EventPool events() {
        return events;
    }

    public SynchronousStreams courier() {
        return courier;
    }

    /** Keeps everything, even past the rank's close, until a matching {@link #release}. */
    public void retain() {
        holders.incrementAndGet();
    }

    public void release() {
        if (holders.decrementAndGet() == 0) {
            try {
                free();
            } finally {
                freed = true;
            }
        }
    }

    private void free() {
        try (events;
                pinned;
                memory;
                courier) {
            // The memory may go straight to another rank, so all that this one has enqueued must have run.
            memory.awaitFences();
        } finally {
            shared.release();
        }
    }

    @Override
    public void close() {
        release();
        GpuPolling.atMost(CLOSE_PATIENCE, () -> freed);
    }
}
