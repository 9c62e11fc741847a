package dev.muster.panama.internal.nccl;

import static java.util.Objects.requireNonNull;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.cuda.internal.GpuPolling;
import dev.muster.cuda.internal.StreamHandles;
import dev.muster.memory.DeviceStream;
import dev.muster.panama.internal.driver.PanamaContext;
import dev.muster.provider.MusterException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The watchdog of one communicator. Its thread watches while calls are under way or on streams, and in the end destroys
 * or aborts the communicator. So a kernel that the engine waits for in the driver ends at its deadline, on an error or on
 * an abort. A call that is blocked in NCCL cannot be ended: its failure is recorded, and it throws when it returns. The
 * start-up blocks too, and has a thread of its own so that it can be left behind.
 */
final class NcclWatchdog {
    private static final long WATCH_NANOS = 20_000_000;

    /**
     * How long an abort is waited for. It ends the kernels first, and may then wait for the engine's other work or
     * graphs.
     */
    private static final Duration ABORT_TIMEOUT = Duration.ofSeconds(2);

    /** How long a close waits for the thread. Destroying waits for the members on this host, which closing must not. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofMillis(250);

    /** How long the peers have to take what a graph has sent, when the rank closes right after the group. */
    private static final Duration LEAST_LINGER = Duration.ofMillis(500);

    private final GroupContext group;
    private final NcclThreads threads;
    private final Thread thread;
    private final Thread starter;
    private final NcclCommunicator comm;
    private final boolean blocking;
    private final EnqueuedCallDeadlines deadlines = new EnqueuedCallDeadlines();
    private final AtomicReference<@Nullable CommunicationException> failure = new AtomicReference<>();
    private volatile boolean started;
    private volatile boolean inGraphs;
    private volatile boolean closing;
    private volatile boolean asleep;
    private volatile @Nullable Posting posting;

    /** A call that is inside NCCL. */
    private record Posting(Thread caller, long start, long nanos) {}

    private NcclWatchdog(GroupContext group, byte[] id) {
        this.group = group;
        threads = group.owner().shared(NcclThreads.class, NcclThreads::new);
        thread = threads.newThread(group.name(), this::keep);
        starter = threads.newThread(group.name() + "-start", () -> startUp(id));
        blocking = NcclLibrary.blocks(group.owner().settings());
        comm = new NcclCommunicator(new PanamaContext(group.owner()));
    }

    /** Begins to start the communicator of a unique id. */
    static NcclWatchdog start(GroupContext group, byte[] id) {
        NcclWatchdog keeper = new NcclWatchdog(group, id);
        keeper.thread.start();
        keeper.starter.start();
        return keeper;
    }

    private void startUp(byte[] id) {
        try {
            comm.start(id, group.size(), group.rank());
            GpuPolling.uninterruptiblyUntil(() -> hasFailed() || comm.isReady());
            started = true;
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    private void keep() {
        boolean flushed = false;
        try {
            watch();
            if (blocking && inGraphs) {
                linger();
            } else {
                flush();
                flushed = true;
            }
        } catch (RuntimeException e) {
            fail(e);
        }
        try {
            if (hasFailed() || !flushed) {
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
            checkPosting();
            // Set first: a caller that does not see it has published its call in time for the test below.
            asleep = true;
            // A graph may be launched at any time, and nothing says when.
            asleep = posting == null && !inGraphs && deadlines.isEmpty();
            LockSupport.parkNanos(asleep ? Long.MAX_VALUE : WATCH_NANOS);
        }
    }

    private void checkPosting() {
        Posting call = posting;
        if (call == null) {
            return;
        }
        if (call.caller().isInterrupted()) {
            throw interruption("while NCCL waited for its peers");
        }
        if (System.nanoTime() - call.start() >= call.nanos()) {
            throw timeout("its peers to connect");
        }
    }

    /**
     * Gives replays and peers time to finish, in place of a flush. A blocking flush would wait, past any deadline, for a
     * replay whose peer has gone, and nothing says whether one is running.
     */
    private void linger() {
        long start = System.nanoTime();
        Duration waited = Duration.ZERO;
        while (waited.compareTo(threads.isClosed() ? LEAST_LINGER : group.timeout()) < 0) {
            check();
            LockSupport.parkNanos(WATCH_NANOS);
            waited = Duration.ofNanos(System.nanoTime() - start);
        }
    }

    private void flush() {
        throwIfFailed();
        comm.flush();
        GpuPolling.atMost(group.timeout(), comm::isReady);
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
        DeviceStream stream = call.stream();
        if (!blocking && stream.handle() == StreamHandles.PER_THREAD) {
            throw new MusterException("with NCCL_COMM_BLOCKING=0 NCCL launches from a thread of its own, whose default"
                    + " stream is not the caller's; unset it, or use a stream that was created");
        }
        posting = new Posting(Thread.currentThread(), System.nanoTime(), call.remainingNanos());
        if (asleep) {
            LockSupport.unpark(thread);
        }
        try {
            if (!comm.post(calls)) {
                awaitProgress(call);
            }
            throwIfFailed();
            if (stream.isCapturing()) {
                inGraphs = true;
            } else {
                deadlines.add(stream.record(), call.remainingNanos());
            }
        } catch (MusterException e) {
            throw fail(e);
        } finally {
            posting = null;
        }
    }

    private void awaitProgress(Call call) {
        long start = System.nanoTime();
        while (!comm.isReady()) {
            call.checkAborted();
            GpuPolling.pause(start);
        }
    }

    /** Throws, without waiting, if the communicator has failed or a call is out of time. */
    void check() {
        throwIfFailed();
        try {
            if (started) {
                comm.isReady();
            }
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

    CommunicationException interruption(String when) {
        int self = group.owner().worldRank();
        return new CommunicationException(
                Reason.INTERRUPTED, List.of(self), "rank " + self + " was interrupted " + when);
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
        GpuPolling.atMost(ABORT_TIMEOUT, () -> !thread.isAlive());
    }

    void close() {
        deadlines.close();
        closing = true;
        LockSupport.unpark(thread);
        GpuPolling.atMost(CLOSE_TIMEOUT, () -> !thread.isAlive());
    }
}
