package dev.muster.panama.internal.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.bindings.ncclUniqueId;
import dev.muster.panama.internal.driver.PanamaContext;
import dev.muster.provider.MusterException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;

/**
 * A blocking {@code ncclComm_t}, whose calls run on the calling thread. A non-blocking one would keep its state once for
 * each thread before NCCL 2.27, and start a thread for each call from 2.23 on.
 *
 * <p>Safe for concurrent use, which NCCL's own is not: every call holds a lock. Even an abort waits for a call that
 * is stuck, since NCCL would free the communicator while that call still uses it.
 */
final class NcclCommunicator {
    private final PanamaContext context;
    private final Nccl.ncclGroupStart groupStart = Nccl.ncclGroupStart.makeInvoker();
    private final Nccl.ncclGroupEnd groupEnd = Nccl.ncclGroupEnd.makeInvoker();
    private final MemorySegment state = Arena.ofAuto().allocate(JAVA_INT);
    private final ReentrantLock lock = new ReentrantLock();

    /** Holds the handle, once NCCL has written it. */
    private final MemorySegment slot = Arena.ofAuto().allocate(ADDRESS);

    private volatile boolean ended;

    /** Takes over a reference to the context. */
    NcclCommunicator(PanamaContext context) {
        this.context = context;
    }

    /** Starts up, on the GPU of the context, and waits for the peers. Even a failure may leave a handle to abort. */
    void start(byte[] id, int size, int rank) {
        lock.lock();
        try (Arena arena = Arena.ofConfined()) {
            checkNotEnded();
            MemorySegment name = ncclUniqueId.allocate(arena).copyFrom(MemorySegment.ofArray(id));
            MemorySegment config = NcclLibrary.config(arena);
            NcclLibrary.check(
                    "ncclCommInitRankConfig",
                    context.attempt(() -> Nccl.ncclCommInitRankConfig(slot, size, name, rank, config)));
        } finally {
            lock.unlock();
        }
    }

    /** Returns, without waiting, whether no call is under way. It throws an asynchronous error. */
    boolean isReady() {
        if (!lock.tryLock()) {
            return false;
        }
        try {
            NcclLibrary.check("ncclCommGetAsyncError", Nccl.ncclCommGetAsyncError(handle(), state));
            int code = state.get(JAVA_INT, 0);
            NcclLibrary.check("the NCCL communicator", code);
            return code == Nccl.ncclSuccess();
        } finally {
            lock.unlock();
        }
    }

    /**
     * Enqueues the calls that are made on the handle, as one group. A group belongs to the OS thread: they never park.
     *
     * @return false if they are still in progress, which takes {@code NCCL_COMM_BLOCKING=0}
     */
    boolean post(Consumer<MemorySegment> calls) {
        return call("ncclGroupEnd", comm -> {
            NcclLibrary.check("ncclGroupStart", groupStart.apply());
            try {
                calls.accept(comm);
            } catch (RuntimeException | Error e) {
                groupEnd.apply();
                throw e;
            }
            return groupEnd.apply();
        });
    }

    /** Flushes what has been sent, or begins to. */
    void flush() {
        call("ncclCommFinalize", Nccl::ncclCommFinalize);
    }

    private boolean call(String function, ToIntFunction<MemorySegment> call) {
        lock.lock();
        try {
            MemorySegment comm = handle();
            int code = context.attempt(() -> call.applyAsInt(comm));
            NcclLibrary.check(function, code);
            return code == Nccl.ncclSuccess();
        } finally {
            lock.unlock();
        }
    }

    private MemorySegment handle() {
        checkNotEnded();
        return slot.get(ADDRESS, 0);
    }

    private void checkNotEnded() {
        if (ended) {
            throw new MusterException("the NCCL communicator has ended");
        }
    }

    /** Frees a communicator that has been finalized. It waits for the members on this host to get as far. */
    void destroy() {
        end("ncclCommDestroy", Nccl::ncclCommDestroy);
    }

    /** Waits for a call that is inside NCCL, ends the kernels, and frees the communicator when they have ended. */
    void abort() {
        end("ncclCommAbort", Nccl::ncclCommAbort);
    }

    private void end(String function, ToIntFunction<MemorySegment> free) {
        ended = true;
        MemorySegment comm = awaitLastCall();
        try (context) {
            if (!comm.equals(NULL)) {
                NcclLibrary.check(function, context.attempt(() -> free.applyAsInt(comm)));
            }
        }
    }

    /** Returns the handle. The lock is not kept, so that later calls are refused at once, however long freeing takes. */
    private MemorySegment awaitLastCall() {
        lock.lock();
        try {
            return slot.get(ADDRESS, 0);
        } finally {
            lock.unlock();
        }
    }
}
