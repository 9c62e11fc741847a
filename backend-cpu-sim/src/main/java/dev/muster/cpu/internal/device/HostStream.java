package dev.muster.cpu.internal.device;

import static java.util.Objects.requireNonNull;

import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.MusterException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** A queue of tasks and the daemon thread that runs them. An event is a position in the queue. */
final class HostStream implements DeviceStream {
    private final long handle;
    private final LocalOperations local;
    private final Thread thread;
    private final Object lock = new Object();
    private final Queue<Runnable> tasks = new ArrayDeque<>();

    /** The events that the stream has yet to pass, in order. */
    private final Queue<Event> ahead = new ArrayDeque<>();

    private long enqueued;
    private long finished;
    private boolean closed;
    private @Nullable Throwable failure;

    private HostStream(long handle, String name, LocalOperations local) {
        this.handle = handle;
        this.local = local;
        thread = Thread.ofPlatform().name(name).daemon().unstarted(this::work);
    }

    static HostStream start(long handle, String name, LocalOperations local) {
        HostStream stream = new HostStream(handle, name, local);
        stream.thread.start();
        return stream;
    }

    private void work() {
        for (Runnable task = take(); task != null; task = take()) {
            Throwable thrown = null;
            try {
                task.run();
            } catch (Throwable e) {
                thrown = e;
            }
            synchronized (lock) {
                if (thrown != null && !closed) {
                    // An interrupt, such as comes with an arena that is closed under a task, ends with that task.
                    var _ = Thread.interrupted();
                }
                failure = failure == null ? thrown : failure;
                finished++;
                while (!ahead.isEmpty() && ahead.element().position == finished) {
                    ahead.remove().carried = failure;
                }
                lock.notifyAll();
            }
        }
    }

    private @Nullable Runnable take() {
        synchronized (lock) {
            while (tasks.isEmpty() && !closed) {
                try {
                    lock.wait();
                } catch (InterruptedException e) {
                    // It was meant for a task that has ended; only closing ends the stream.
                }
            }
            return tasks.poll();
        }
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    @Override
    public long handle() {
        return handle;
    }

    @Override
    public void enqueue(Runnable task) {
        requireNonNull(task, "task");
        synchronized (lock) {
            if (closed) {
                throw new IllegalStateException(this + " is closed");
            }
            tasks.add(task);
            enqueued++;
            lock.notifyAll();
        }
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        HostOperations.checkCopy(source, sourceOffset, destination, destinationOffset, count);
        enqueueUsing(
                source, destination, () -> local.copy(source, sourceOffset, destination, destinationOffset, count));
    }

    @Override
    public void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        HostOperations.checkReduce(source, sourceOffset, parts, destination, destinationOffset, count);
        enqueueUsing(
                source,
                destination,
                () -> local.reduce(source, sourceOffset, parts, destination, destinationOffset, count, op));
    }

    private void enqueueUsing(Buffer source, Buffer destination, Runnable task) {
        for (Buffer buffer : new Buffer[] {source, destination}) {
            if (!buffer.isOpen()) {
                throw new IllegalStateException(buffer + " is closed");
            }
            if (!buffer.segment().isAccessibleBy(thread)) {
                throw new IllegalArgumentException(buffer + " is confined to a thread, so a stream cannot use it");
            }
        }
        source.retain();
        destination.retain();
        Runnable release = () -> {
            source.release();
            destination.release();
        };
        try {
            enqueue(() -> {
                try {
                    task.run();
                } finally {
                    release.run();
                }
            });
        } catch (RuntimeException e) {
            release.run();
            throw e;
        }
    }

    @Override
    public DeviceEvent record() {
        synchronized (lock) {
            Event event = new Event(enqueued);
            if (finished == enqueued) {
                event.carried = failure;
            } else {
                ahead.add(event);
            }
            return event;
        }
    }

    @Override
    public void waitFor(DeviceEvent event) {
        if (event.kind() != MemoryKind.HOST) {
            throw new IllegalArgumentException("a host stream cannot wait for a " + event.kind() + " event");
        }
        if (!event.isComplete() || carriedBy(event) != null) {
            enqueue(() -> {
                event.synchronize();
                rethrow(carriedBy(event));
            });
        }
    }

    private static @Nullable Throwable carriedBy(DeviceEvent completed) {
        return completed instanceof Event own ? own.carried : null;
    }

    @Override
    public boolean isIdle() {
        synchronized (lock) {
            return finished == enqueued;
        }
    }

    @Override
    public void check() {
        synchronized (lock) {
            rethrow(failure);
        }
    }

    @Override
    public void synchronize() {
        synchronized (lock) {
            await(enqueued);
            Throwable kept = failure;
            failure = null;
            rethrow(kept);
        }
    }

    private static void rethrow(@Nullable Throwable failure) {
        switch (failure) {
            case null -> {}
            case RuntimeException e -> throw e;
            case Error e -> throw e;
            default -> throw new MusterException("enqueued work failed: " + failure, failure);
        }
    }

    private void await(long position) {
        synchronized (lock) {
            while (finished < position) {
                if (Thread.currentThread().equals(thread)) {
                    throw new IllegalStateException("a task on " + this + " cannot wait for that stream");
                }
                try {
                    lock.wait();
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                    throw new MusterException("interrupted while waiting for " + this, e);
                }
            }
        }
    }

    @Override
    public void close() {
        synchronized (lock) {
            closed = true;
            lock.notifyAll();
        }
    }

    boolean hasEnded() {
        return !thread.isAlive();
    }

    /** Gives a closed stream some time to finish its tasks, and then interrupts what it is stuck in. */
    void end(Duration patience) {
        try {
            var _ = thread.join(patience);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        thread.interrupt();
    }

    @Override
    public String toString() {
        return "host stream " + handle;
    }

    private final class Event implements DeviceEvent {
        private final long position;

        /** The failure that the stream kept when it passed this point. */
        private volatile @Nullable Throwable carried;

        Event(long position) {
            this.position = position;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.HOST;
        }

        @Override
        public long handle() {
            return handle;
        }

        @Override
        public boolean isComplete() {
            synchronized (lock) {
                return finished >= position;
            }
        }

        @Override
        public void synchronize() {
            await(position);
        }

        @Override
        public void close() {}
    }
}
