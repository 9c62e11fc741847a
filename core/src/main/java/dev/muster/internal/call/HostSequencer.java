package dev.muster.internal.call;

import static java.util.Objects.requireNonNull;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The sequencer for host memory. Host backends block, so an enqueued call is a task that makes the same blocking call
 * on its stream's thread. Each task has a ticket, and runs when all with lower tickets have finished.
 */
final class HostSequencer implements Sequencer {
    /** How soon a waiter notices an abort; a finished call wakes it at once. */
    private static final long POLL_MILLIS = 20;

    /** How long a call that is running gets to obey an abort before the failure is thrown all the same. */
    private static final Duration ABORT_TIMEOUT = Duration.ofSeconds(5);

    /** Never started: it stands for any thread but the caller when asking whether a segment is confined. */
    private static final Thread ANOTHER_THREAD = new Thread(() -> {}, "muster-unstarted");

    private final Endpoint endpoint;
    private final Object lock = new Object();
    private final ArrayDeque<Task> idle = new ArrayDeque<>();
    private Task next;
    private long issued;
    private volatile long finished;
    private boolean running;

    HostSequencer(Endpoint endpoint) {
        this.endpoint = endpoint;
        next = new Task();
    }

    @Override
    public CallRecord next() {
        return next.call;
    }

    @Override
    public void complete(CallRecord call) {
        call.startClock();
        awaitFinished(issued, call);
        endpoint.execute(call);
        endpoint.trace(call);
    }

    @Override
    public void enqueue(CallRecord call, DeviceStream stream) {
        call.arguments().forEachBuffer(HostSequencer::checkNotConfined);
        Task task = next;
        task.ticket = issued;
        task.stream = stream;
        call.arguments().forEachBuffer(Buffer::retain);
        try {
            stream.enqueue(task);
        } catch (RuntimeException e) {
            call.arguments().forEachBuffer(Buffer::release);
            throw e;
        }
        issued++;
        synchronized (lock) {
            next = idle.isEmpty() ? new Task() : idle.pop();
        }
    }

    private static void checkNotConfined(Buffer buffer) {
        if (!buffer.segment().isAccessibleBy(ANOTHER_THREAD)) {
            throw new IllegalArgumentException(
                    buffer + " is confined to this thread, so a stream cannot use it; use a shared arena");
        }
    }

    @Override
    public void synchronize() {
        next.call.issue(0, true);
        next.call.startClock();
        try {
            awaitFinished(issued, next.call);
        } catch (CommunicationException e) {
            // A stream may still be inside the backend, writing to buffers that the program is about to take back.
            var _ = stop(ABORT_TIMEOUT);
            throw e;
        }
    }

    /**
     * A call that is running has a deadline of its own, and knows better who is at fault. So the waiter's deadline
     * counts only while no stream has reached the call whose turn it is.
     */
    private void awaitFinished(long tickets, CallRecord waiter) {
        if (finished == tickets) {
            return;
        }
        synchronized (lock) {
            while (finished != tickets) {
                long before = finished;
                endpoint.checkAborted();
                if (!running && waiter.remainingNanos() <= 0) {
                    throw endpoint.fail(endpoint.ownFault(
                            Reason.TIMEOUT,
                            "timed out waiting for a stream to reach a call that was enqueued earlier"));
                }
                pause();
                if (finished != before) {
                    waiter.startClock();
                }
            }
        }
    }

    @Override
    public boolean stop(Duration timeout) {
        long start = System.nanoTime();
        boolean interrupted = false;
        synchronized (lock) {
            while (running && System.nanoTime() - start < TimeUnit.NANOSECONDS.convert(timeout)) {
                pause();
                interrupted |= Thread.interrupted();
            }
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
            return !running;
        }
    }

    @SuppressWarnings("WaitNotInLoop") // Both callers loop.
    private void pause() {
        try {
            lock.wait(POLL_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private final class Task implements Runnable {
        final CallRecord call = new CallRecord(endpoint);
        long ticket;

        @Nullable
        DeviceStream stream;

        @Override
        public void run() {
            boolean hadTurn = false;
            try {
                checkStream();
                call.startClock();
                awaitFinished(ticket, call);
                synchronized (lock) {
                    running = true;
                    hadTurn = true;
                }
                endpoint.execute(call);
                endpoint.trace(call);
            } catch (Error e) {
                endpoint.abort(e);
                throw e;
            } finally {
                release(hadTurn);
            }
        }

        /** Freeing a buffer can throw, and a turn that never ended would hold up all later calls without a deadline. */
        private void release(boolean hadTurn) {
            try {
                call.arguments().forEachBuffer(Buffer::release);
            } finally {
                call.arguments().forget();
                if (hadTurn) {
                    endTurn();
                }
            }
        }

        /** If earlier work on the stream failed, the source may be wrong, and peers must not be given it. */
        private void checkStream() {
            try {
                requireNonNull(stream).check();
            } catch (RuntimeException | Error e) {
                throw endpoint.fail(e);
            }
        }

        private void endTurn() {
            synchronized (lock) {
                running = false;
                finished = ticket + 1;
                idle.push(this);
                lock.notifyAll();
            }
        }
    }
}
