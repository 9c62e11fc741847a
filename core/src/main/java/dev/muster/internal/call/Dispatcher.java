package dev.muster.internal.call;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.Operation;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The entry to a communicator's backend. It admits one thread at a time, which describes a call and submits it:
 *
 * {@snippet :
 * try (Dispatcher.Permit permit = dispatcher.enter()) {
 *     permit.describe(Operation.BARRIER);
 *     permit.submit(stream);
 * }
 * }
 */
public final class Dispatcher {
    /** How long {@code close} waits for a backend to obey an abort before it leaves the backend unclosed. */
    private static final Duration ABORT_TIMEOUT = Duration.ofSeconds(5);

    private final Endpoint endpoint;
    private final Sequencer sequencer;
    private final Permit permit = new Permit();
    private final AtomicReference<@Nullable Thread> user = new AtomicReference<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private long sequence;
    private String label = "";
    private int labelNumber = -1;

    public Dispatcher(FormedGroup group, @Nullable Tracer tracer) {
        endpoint = new Endpoint(group, tracer);
        sequencer = group().device().kind() == MemoryKind.HOST
                ? new HostSequencer(endpoint)
                : new DeviceSequencer(endpoint);
    }

    public void label(String name, int number) {
        label = name;
        labelNumber = number;
    }

    /** Returns the number of collective calls so far. On another thread than the caller's it may be out of date. */
    public long calls() {
        return sequence;
    }

    /** Returns the name of the algorithm that ran the last call. */
    public String lastAlgorithm() {
        return endpoint.lastAlgorithm();
    }

    public GroupInfo group() {
        return endpoint.group();
    }

    /** Returns whether the group spans hosts, whose members combine their data in shared memory. */
    public boolean hasTwoLevels() {
        return endpoint.hasTwoLevels();
    }

    /** Admits the calling thread until it closes the permit. */
    public Permit enter() {
        Thread other = user.compareAndExchange(null, Thread.currentThread());
        if (other == null && !closed.get()) {
            return permit;
        }
        if (other == null) {
            permit.close();
        }
        checkOpen();
        throw new ConcurrentUseException(
                group() + " is in use by " + other + "; give each thread a group of its own, under another name");
    }

    public void check() {
        checkOpen();
        endpoint.check();
    }

    private void checkOpen() {
        if (closed.get()) {
            throw new IllegalStateException(group() + " is closed");
        }
    }

    public void abort(String why) {
        endpoint.abort(endpoint.ownFault(Reason.ABORTED, why));
    }

    /** Fails the communicator over something that this member threw, and that keeps it from doing its part. */
    public void fail(Throwable cause) {
        endpoint.abort(cause);
    }

    public boolean isClosed() {
        return closed.get();
    }

    /** Lets enqueued calls finish if they can, ends a call that another thread is in, and closes the backend. */
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        boolean alone = user.compareAndSet(null, Thread.currentThread());
        if (!alone) {
            abort("closed the group during a call");
            alone = awaitPermit();
        }
        if (alone) {
            drain();
        }
        if (alone && sequencer.stop(ABORT_TIMEOUT)) {
            endpoint.close();
        } else {
            System.getLogger("dev.muster")
                    .log(Level.WARNING, "{0}: the backend ignored an abort, and is left open", group());
        }
    }

    private boolean awaitPermit() {
        long start = System.nanoTime();
        while (!user.compareAndSet(null, Thread.currentThread())) {
            if (System.nanoTime() - start > ABORT_TIMEOUT.toNanos()) {
                return false;
            }
            LockSupport.parkNanos(100_000);
        }
        return true;
    }

    private void drain() {
        try {
            sequencer.synchronize();
        } catch (CommunicationException e) {
            // Closing has to succeed. The stream keeps the failure for its next synchronisation.
            System.getLogger("dev.muster").log(Level.DEBUG, "Enqueued calls had failed at close", e);
        }
    }

    /** The right to use the communicator. */
    public final class Permit implements AutoCloseable {
        private Permit() {}

        /** Returns blank arguments for the next call. */
        public CallArguments describe(Operation operation) {
            endpoint.throwIfFailed();
            CallArguments arguments = sequencer.next().arguments();
            arguments.reset(operation);
            return arguments;
        }

        /** Enqueues the described call on a stream, or without one runs it to its end. */
        public void submit(@Nullable DeviceStream stream) {
            submit(stream, true);
        }

        /** Runs the described call, however long the peers take. */
        public void submitWithoutDeadline() {
            submit(null, false);
        }

        private void submit(@Nullable DeviceStream stream, boolean timed) {
            CallRecord call = sequencer.next();
            call.complete();
            call.issue(sequence, timed);
            call.setLabel(label, labelNumber);
            boolean counted = call.operation() != Operation.EXCHANGE;
            try {
                if (stream == null) {
                    sequencer.complete(call);
                } else {
                    sequencer.enqueue(call, stream);
                }
            } catch (Error e) {
                // It may have struck before the call reached the backend, or after a stream had taken it.
                fail(e);
                throw e;
            }
            sequence += counted ? 1 : 0;
        }

        public void synchronize() {
            sequencer.synchronize();
            endpoint.throwIfFailed();
        }

        @Override
        public void close() {
            user.setRelease(null);
        }
    }
}
