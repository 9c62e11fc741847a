package dev.muster.cuda.internal;

import dev.muster.memory.DeviceEvent;
import dev.muster.memory.MemoryKind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Events, of which each call takes one. Recording one again does not disturb a stream that waits for it already. */
final class EventPool implements AutoCloseable {
    private final StreamDriver driver;
    private final List<Long> all = new ArrayList<>();
    private final Deque<Long> idle = new ArrayDeque<>();
    private volatile boolean closed;

    EventPool(StreamDriver driver) {
        this.driver = driver;
    }

    DeviceEvent record(long stream) {
        long event = take();
        driver.record(stream, event);
        return new Event(event);
    }

    private synchronized long take() {
        if (idle.isEmpty()) {
            all.add(driver.newEvent());
            return all.getLast();
        }
        return idle.pop();
    }

    private synchronized void give(long event) {
        idle.push(event);
    }

    @Override
    public synchronized void close() {
        closed = true;
        all.forEach(driver::destroyEvent);
    }

    private final class Event implements DeviceEvent {
        private final long handle;
        private final AtomicBoolean open = new AtomicBoolean(true);

        Event(long handle) {
            this.handle = handle;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.CUDA;
        }

        @Override
        public long handle() {
            if (closed || !open.get()) {
                throw new IllegalStateException("the CUDA event is closed");
            }
            return handle;
        }

        @Override
        public boolean isComplete() {
            return driver.isComplete(handle());
        }

        @Override
        public void synchronize() {
            GpuPolling.until(this::isComplete);
        }

        @Override
        public void close() {
            if (open.getAndSet(false)) {
                give(handle);
            }
        }
    }
}
