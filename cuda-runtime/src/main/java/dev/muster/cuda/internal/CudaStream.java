package dev.muster.cuda.internal;

import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.MusterException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A stream of Muster's, or of the engine's. Host memory reaches the GPU through a pinned page, which Java tasks on the
 * stream fill and empty: the driver's own copies of pageable memory would make the caller wait.
 */
final class CudaStream implements DeviceStream {
    private final GpuResources gpu;
    private final StreamDriver driver;
    private final long handle;
    private final boolean owned;
    private final ByteOrderCheck byteOrder;
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

    /** Host buffers that enqueued copies are done with. A task must not release one: that may call the driver. */
    private final Queue<Buffer> returned = new ConcurrentLinkedQueue<>();

    private @Nullable PinnedMemory page;

    /** Set by the close. From then on the handle is not to be used, and this event stands for the stream. */
    private volatile @Nullable LastEvent last;

    CudaStream(GpuResources gpu, long handle, boolean owned, ByteOrderCheck byteOrder) {
        this.byteOrder = byteOrder;
        this.gpu = gpu;
        this.handle = handle;
        this.owned = owned;
        driver = gpu.driver().streams();
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public long handle() {
        if (last != null) {
            throw new IllegalStateException("the CUDA stream is closed");
        }
        if (handle == StreamHandles.PER_THREAD && Thread.currentThread().isVirtual()) {
            throw new IllegalStateException("a virtual thread moves between OS threads, so it has no per-thread default"
                    + " stream; use a platform thread, or a stream that was created");
        }
        return handle;
    }

    @Override
    public synchronized boolean isCapturing() {
        return driver.isCapturing(handle());
    }

    @Override
    public synchronized void enqueue(Runnable task) {
        checkNotCapturing("a Java task");
        run(task);
    }

    private void checkNotCapturing(String work) {
        if (isCapturing()) {
            throw new IllegalStateException(work + " cannot be captured in a graph; enqueue it outside the capture");
        }
    }

    private void run(Runnable task) {
        driver.run(handle, () -> {
            try {
                task.run();
            } catch (Throwable e) {
                failure.compareAndSet(null, e);
            }
        });
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        releaseReturned();
        byteOrder.warn(source);
        byteOrder.warn(destination);
        copyParts(
                LocalOperationChecks.part(source, sourceOffset, count),
                LocalOperationChecks.part(destination, destinationOffset, count));
    }

    private synchronized void copyParts(Buffer from, Buffer to) {
        long stream = handle();
        if (!LocalOperationChecks.checkCopy(from, to)) {
            return;
        }
        List<Buffer> onHost = Stream.of(from, to)
                .filter(buffer -> buffer.kind() == MemoryKind.HOST)
                .toList();
        if (onHost.isEmpty()) {
            driver.copy(stream, from.address(), to.address(), to.byteSize());
            return;
        }
        checkNotCapturing("a copy of host memory");
        onHost.forEach(CudaStream::checkShared);
        onHost.forEach(Buffer::retain);
        if (onHost.size() == 2) {
            run(() -> to.segment().copyFrom(from.segment()));
        } else {
            copyByPages(from, to);
        }
        run(() -> returned.addAll(onHost));
    }

    private static void checkShared(Buffer buffer) {
        if (!buffer.segment().isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}))) {
            throw new IllegalArgumentException(
                    buffer + " is confined to one thread, so a stream cannot copy it; use Device.copy");
        }
    }

    private void copyByPages(Buffer from, Buffer to) {
        if (page == null) {
            page = gpu.pinned().take();
        }
        for (long at = 0; at < to.byteSize(); at += PinnedPool.PAGE_BYTES) {
            MemorySegment pinned = page.host().asSlice(0, Math.min(PinnedPool.PAGE_BYTES, to.byteSize() - at));
            if (from.kind() == MemoryKind.HOST) {
                MemorySegment piece = from.segment().asSlice(at, pinned.byteSize());
                run(() -> pinned.copyFrom(piece));
                driver.upload(handle, pinned, to.address() + at);
            } else {
                MemorySegment piece = to.segment().asSlice(at, pinned.byteSize());
                driver.download(handle, from.address() + at, pinned);
                run(() -> piece.copyFrom(pinned));
            }
        }
    }

    private void releaseReturned() {
        for (Buffer buffer = returned.poll(); buffer != null; buffer = returned.poll()) {
            buffer.release();
        }
    }

    @Override
    public synchronized void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        Buffer to = LocalOperationChecks.part(destination, destinationOffset, count);
        LocalOperationChecks.reduction(gpu, source, sourceOffset, parts, to, op).accept(handle());
    }

    @Override
    public synchronized DeviceEvent record() {
        return gpu.events().record(handle());
    }

    @Override
    public synchronized void waitFor(DeviceEvent event) {
        if (event.kind() != MemoryKind.CUDA) {
            throw new IllegalArgumentException("a CUDA stream cannot wait for an event of " + event.kind() + " memory");
        }
        driver.waitFor(handle(), event.handle());
    }

    @Override
    public synchronized boolean isIdle() {
        LastEvent end = last;
        if (end != null) {
            return end.isComplete();
        }
        checkNotCapturing("waiting for a stream");
        return driver.isIdle(handle);
    }

    @Override
    public void check() {
        rethrow(failure.get());
    }

    @Override
    public void synchronize() {
        if (!isIdle()) {
            Optional<DeviceEvent> event = fence(handle);
            try {
                event.ifPresent(DeviceEvent::synchronize);
            } finally {
                event.ifPresent(DeviceEvent::close);
            }
        }
        releaseReturned();
        rethrow(failure.getAndSet(null));
    }

    private static void rethrow(@Nullable Throwable kept) {
        switch (kept) {
            case null -> {}
            case RuntimeException e -> throw e;
            case Error e -> throw e;
            default -> throw new MusterException("a task on the stream failed: " + kept, kept);
        }
    }

    /** Returns an event behind all that is enqueued, unless the stream is capturing or has failed. */
    Optional<DeviceEvent> fence() {
        return fence(handleForAllThreads());
    }

    /**
     * Returns a handle that stands for the stream on every thread. Any thread may close a buffer or the stream, and has
     * to wait for the per-thread streams of the others too.
     */
    private long handleForAllThreads() {
        return handle == StreamHandles.PER_THREAD ? StreamHandles.LEGACY : handle;
    }

    private synchronized Optional<DeviceEvent> fence(long stream) {
        LastEvent end = last;
        if (end != null) {
            return Optional.of(end);
        }
        try {
            return driver.isCapturing(stream)
                    ? Optional.empty()
                    : Optional.of(gpu.events().record(stream));
        } catch (CudaDriverException e) {
            // Closing has to succeed, and a context that has failed runs nothing that could be waited for.
            return Optional.empty();
        }
    }

    /**
     * Returns whether the stream may have work that no event can follow: it is capturing, or its context has failed.
     */
    synchronized boolean isBeyondFences() {
        try {
            return last == null && driver.isCapturing(handleForAllThreads());
        } catch (CudaDriverException e) {
            return true;
        }
    }

    /** Returns whether the stream is closed and its work has run. */
    boolean hasEnded() {
        LastEvent end = last;
        return end != null && end.isComplete();
    }

    @Override
    public synchronized void close() {
        if (last != null) {
            return;
        }
        LastEvent end = new LastEvent(fence().orElse(null));
        last = end;
        PinnedMemory used = page;
        gpu.memory().after(List.of(end), () -> {
            releaseReturned();
            if (used != null) {
                gpu.pinned().give(used);
            }
        });
        if (owned) {
            driver.destroyStream(handle);
        }
    }

    /** The end of a closed stream. Many may wait for it, so it gives up its event by itself, once that is complete. */
    private static final class LastEvent implements DeviceEvent {
        private @Nullable DeviceEvent pending;

        LastEvent(@Nullable DeviceEvent pending) {
            this.pending = pending;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.CUDA;
        }

        @Override
        public synchronized long handle() {
            return pending == null ? 0 : pending.handle();
        }

        @Override
        public synchronized boolean isComplete() {
            if (pending != null && DeviceMemoryPool.isOver(pending)) {
                pending.close();
                pending = null;
            }
            return pending == null;
        }

        @Override
        public void synchronize() {
            GpuPolling.until(this::isComplete);
        }

        @Override
        public void close() {}
    }
}
