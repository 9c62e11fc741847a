package dev.muster.panama.internal.nccl;

import static java.util.Objects.requireNonNull;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.internal.cuda.Polling;
import dev.muster.memory.DeviceStream;
import dev.muster.panama.internal.driver.Context;
import dev.muster.provider.MusterException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sees a communicator through its life, on a thread of its own, so that no caller is ever inside a call of NCCL's that
 * can block. The thread starts the communicator, watches it while calls are outstanding, and destroys or aborts it. So a
 * kernel ends at its deadline or on an error even while the engine waits for it in the driver.
 */
final class Keeper {
    private static final long WATCH_NANOS = 20_000_000;

    /** An abort ends the kernels first, and may then wait for the engine's other work or graphs. */
    private static final Duration ABORT_PATIENCE = Duration.ofSeconds(2);

    /** Destroying waits for the members on this host, which closing must not. */
    private static final Duration CLOSE_PATIENCE = Duration.ofMillis(250);

    private final GroupContext group;
    private final Thread thread;
    private final Comm comm;
    private final Deadlines deadlines = new Deadlines();
    private final AtomicReference<@Nullable CommunicationException> failure = new AtomicReference<>();
    private volatile boolean started;
    private volatile boolean inGraphs;
    private volatile boolean closing;

    private Keeper(GroupContext group, byte[] id) {
        this.group = group;
        thread = group.owner().shared(Keepers.class, Keepers::new).newThread(group.name(), () -> keep(id));
        comm = new Comm(new Context(group.owner()));
    }

    /** Begins to start the communicator of a unique id. */
    static Keeper start(GroupContext group, byte[] id) {
        Keeper keeper = new Keeper(group, id);
        keeper.thread.start();
        return keeper;
    }

    private void keep(byte[] id) {
        try {
            comm.start(id, group.size(), group.rank());
            Polling.uninterruptiblyUntil(() -> hasFailed() || comm.isReady());
            started = true;
            watch();
            flush();
        } catch (RuntimeException e) {
            fail(e);
        }
        try {
            if (hasFailed()) {
                comm.abort();
            } else {
                comm.destroy();
            }
        } catch (MusterException e) {
            System.getLogger("dev.muster").log(System.Logger.Level.DEBUG, "Group " + group.name() + " ended badly", e);
        }
    }

    private void watch() {
        while (!closing) {
            check();
            // A graph may be launched at any time, and nothing says when.
            LockSupport.parkNanos(inGraphs || !deadlines.isEmpty() ? WATCH_NANOS : Long.MAX_VALUE);
        }
    }

    private void flush() {
        throwIfFailed();
        comm.beginFinalize();
        Polling.atMost(group.timeout(), comm::isReady);
        if (!comm.isReady()) {
            throw timeout("NCCL to flush what it has sent");
        }
    }

    /** Returns whether the communicator can be used, or throws why it never will. */
    boolean hasStarted() {
        boolean done = started;
        throwIfFailed();
        return done;
    }

    /** Puts a group of NCCL calls on the call's stream. The first that needs a peer waits for it, to connect. */
    void enqueue(Call call, Consumer<MemorySegment> calls) {
        try {
            comm.post(calls);
            long start = System.nanoTime();
            while (!comm.isReady()) {
                call.checkAborted();
                if (call.remainingNanos() <= 0) {
                    throw timeout("its peers to connect");
                }
                Polling.pause(start);
            }
        } catch (MusterException e) {
            throw fail(e);
        }
        DeviceStream stream = call.stream();
        if (stream.isCapturing()) {
            inGraphs = true;
            LockSupport.unpark(thread);
        } else if (deadlines.add(stream.record(), call.remainingNanos())) {
            LockSupport.unpark(thread);
        }
    }

    /** Throws, without waiting, if the communicator has failed or a call is out of time. */
    void check() {
        throwIfFailed();
        try {
            comm.isReady();
            if (deadlines.isOverdue()) {
                throw timeout("its enqueued calls");
            }
        } catch (MusterException e) {
            throw fail(e);
        }
    }

    /** NCCL does not say which member it waits for. */
    CommunicationException timeout(String awaited) {
        return new CommunicationException(
                Reason.TIMEOUT, List.of(), "rank " + group.owner().worldRank() + " timed out waiting for " + awaited);
    }

    private boolean hasFailed() {
        return failure.get() != null;
    }

    private void throwIfFailed() {
        CommunicationException known = failure.get();
        if (known != null) {
            throw known;
        }
    }

    /** Returns the first failure. It is on record before the abort lets a stream go on, so no wait misses it. */
    private CommunicationException fail(RuntimeException cause) {
        failure.compareAndSet(
                null,
                cause instanceof CommunicationException typed
                        ? typed
                        : new CommunicationException(
                                Reason.BACKEND, List.of(), String.valueOf(cause.getMessage()), cause));
        LockSupport.unpark(thread);
        return requireNonNull(failure.get());
    }

    void abort(RuntimeException cause) {
        fail(cause);
        Polling.atMost(ABORT_PATIENCE, () -> !thread.isAlive());
    }

    void close() {
        deadlines.close();
        closing = true;
        LockSupport.unpark(thread);
        Polling.atMost(CLOSE_PATIENCE, () -> !thread.isAlive());
    }
}
