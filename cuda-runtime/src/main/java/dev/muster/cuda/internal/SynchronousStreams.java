package dev.muster.cuda.internal;

import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongConsumer;
import java.util.function.ObjLongConsumer;

/**
 * Work that has finished when the method returns. Each caller borrows a stream that carries nothing else, so none waits
 * behind a collective. Safe for concurrent use.
 */
public final class SynchronousStreams implements AutoCloseable {
    private final StreamDriver driver;
    private final PinnedPool pinned;
    private final Deque<Long> idle = new ArrayDeque<>();

    SynchronousStreams(StreamDriver driver, PinnedPool pinned) {
        this.driver = driver;
        this.pinned = pinned;
    }

    /** Runs what {@code enqueue} puts on the stream that it is given. */
    public void run(LongConsumer enqueue) {
        long stream = borrow();
        try {
            enqueue.accept(stream);
            GpuPolling.uninterruptiblyUntil(() -> driver.isIdle(stream));
        } finally {
            giveBack(stream);
        }
    }

    private synchronized long borrow() {
        return idle.isEmpty() ? driver.newStream() : idle.pop();
    }

    private synchronized void giveBack(long stream) {
        idle.push(stream);
    }

    public void zero(long address, long bytes) {
        run(stream -> driver.zero(stream, address, bytes));
    }

    public void upload(MemorySegment source, long destination) {
        byPages(source.byteSize(), (page, at) -> {
            page.copyFrom(source.asSlice(at, page.byteSize()));
            run(stream -> driver.upload(stream, page, destination + at));
        });
    }

    public void download(long source, MemorySegment destination) {
        byPages(destination.byteSize(), (page, at) -> {
            run(stream -> driver.download(stream, source + at, page));
            destination.asSlice(at).copyFrom(page);
        });
    }

    private void byPages(long bytes, ObjLongConsumer<MemorySegment> step) {
        PinnedMemory page = pinned.take();
        try {
            for (long at = 0; at < bytes; at += PinnedPool.PAGE_BYTES) {
                step.accept(page.host().asSlice(0, Math.min(PinnedPool.PAGE_BYTES, bytes - at)), at);
            }
        } finally {
            pinned.give(page);
        }
    }

    @Override
    public synchronized void close() {
        idle.forEach(driver::destroyStream);
    }
}
