package dev.muster.internal.call;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.provider.MusterException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The sequencer for device memory. Device backends only enqueue, so a plain call is an enqueued one on a private
 * stream, followed by a wait. An event after each call orders the next one behind it when the stream changes, or the
 * thread: CUDA has a default stream that is another one on each thread.
 */
final class DeviceSequencer implements Sequencer {
    private static final long YIELD_NANOS = 1_000_000;
    private static final long PARK_NANOS = 200_000;
    private static final long ABORT_NANOS = 2_000_000_000;

    private final Endpoint endpoint;
    private final CallRecord record;
    private @Nullable DeviceStream own;
    private @Nullable Thread lastThread;
    private @Nullable DeviceStream lastStream;
    private @Nullable DeviceEvent lastEvent;

    DeviceSequencer(Endpoint endpoint) {
        this.endpoint = endpoint;
        record = new CallRecord(endpoint);
    }

    /** Streams share a GPU's few queues, so a communicator whose calls are all enqueued makes none. */
    private DeviceStream own() {
        if (own == null) {
            own = endpoint.group().device().newStream();
        }
        return own;
    }

    @Override
    public CallRecord next() {
        return record;
    }

    @Override
    public void complete(CallRecord call) {
        try {
            launch(call, own());
            await();
            checkStream(own());
        } catch (MusterException e) {
            CommunicationException failure = typed(e);
            call.endSpan(failure);
            awaitFailedWork();
            throw failure;
        }
        endpoint.trace(call);
    }

    /**
     * The rest of a failed call is still on the private stream, where the program cannot wait for it, and would write
     * to buffers that the program has taken back. The backend has been aborted, so that rest does not take long.
     */
    private void awaitFailedWork() {
        if (own != null) {
            awaitEnd(own::isIdle, ABORT_NANOS);
        }
    }

    /** Returns whether work ended in time. A device that can no longer answer runs nothing either. */
    private static boolean awaitEnd(BooleanSupplier ended, long nanos) {
        long start = System.nanoTime();
        try {
            while (!ended.getAsBoolean()) {
                if (System.nanoTime() - start >= nanos) {
                    return false;
                }
                LockSupport.parkNanos(PARK_NANOS);
            }
        } catch (MusterException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "The device has failed", e);
        }
        return true;
    }

    @Override
    public void enqueue(CallRecord call, DeviceStream stream) {
        try {
            if (stream.isCapturing()) {
                capture(call, stream);
            } else {
                launch(call, stream);
            }
        } catch (MusterException e) {
            CommunicationException failure = typed(e);
            call.endSpan(failure);
            throw failure;
        }
        endpoint.trace(call);
    }

    /**
     * A graph can neither wait for an event from outside it nor give one that can be polled. It runs when the engine
     * launches it, so its order among the other calls is the engine's to keep.
     */
    private void capture(CallRecord call, DeviceStream stream) {
        endpoint.check();
        checkStream(stream);
        execute(call, stream);
    }

    private void execute(CallRecord call, DeviceStream stream) {
        call.setStream(stream);
        call.startClock();
        endpoint.execute(call);
    }

    private void launch(CallRecord call, DeviceStream stream) {
        endpoint.check();
        checkStream(stream);
        DeviceEvent previous = lastEvent;
        if (previous != null
                && !(stream.equals(lastStream) && Thread.currentThread().equals(lastThread))) {
            stream.waitFor(previous);
        }
        execute(call, stream);
        lastStream = stream;
        lastThread = Thread.currentThread();
        lastEvent = stream.record();
        if (previous != null) {
            previous.close();
        }
    }

    /** An event completes even if the work before it failed, so only the stream can tell. */
    private void checkStream(DeviceStream stream) {
        try {
            stream.check();
        } catch (RuntimeException e) {
            throw endpoint.fail(e);
        }
    }

    @Override
    public void synchronize() {
        record.issue(0, true);
        record.startClock();
        try {
            await();
        } catch (MusterException e) {
            throw typed(e);
        }
    }

    /** Polls, because a driver's own wait has no deadline and never returns if a peer is gone. */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only shortens the wait; nothing depends on it.
    private void await() {
        DeviceEvent event = lastEvent;
        while (event != null && !event.isComplete()) {
            endpoint.check();
            endpoint.checkAborted();
            if (record.remainingNanos() <= 0) {
                throw endpoint.fail(timeout());
            }
            if (record.elapsedNanos() < YIELD_NANOS) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(PARK_NANOS);
            }
        }
        endpoint.check();
    }

    /** A fault in any kernel, the engine's included, makes a driver refuse every stream and event from then on. */
    private CommunicationException typed(MusterException cause) {
        return cause instanceof CommunicationException known ? known : endpoint.fail(cause);
    }

    private CommunicationException timeout() {
        List<Integer> late = endpoint.awaitedRanks();
        String message = "rank " + endpoint.group().worldRank() + " timed out waiting for "
                + (late.isEmpty() ? "its enqueued calls" : "ranks " + late);
        return new CommunicationException(Reason.TIMEOUT, late, message);
    }

    /** Aborted calls may still be enqueued, and use memory that the backend gives up when it closes. */
    @Override
    public boolean stop(Duration timeout) {
        try (DeviceStream _ = own;
                DeviceEvent event = lastEvent) {
            return event == null || awaitEnd(event::isComplete, timeout.toNanos());
        }
    }
}
