package dev.muster.panama.internal.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.bindings.ncclUniqueId;
import dev.muster.panama.internal.driver.Context;
import dev.muster.provider.MusterException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;

/**
 * A non-blocking {@code ncclComm_t}. Safe for concurrent use, which NCCL's own is not: the lock is held for calls that
 * return at once, and the handle is withdrawn under it before the call that frees it.
 */
final class Comm {
    private final Context context;
    private final Nccl.ncclGroupStart groupStart = Nccl.ncclGroupStart.makeInvoker();
    private final Nccl.ncclGroupEnd groupEnd = Nccl.ncclGroupEnd.makeInvoker();
    private final MemorySegment state = Arena.ofAuto().allocate(JAVA_INT);
    private MemorySegment handle = NULL;

    /** Takes over a hold on the context. */
    Comm(Context context) {
        this.context = context;
    }

    /** Begins the start-up, on the GPU of the context. Even one that fails may leave a handle to abort. */
    synchronized void start(byte[] id, int size, int rank) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment found = arena.allocate(ADDRESS);
            MemorySegment name = ncclUniqueId.allocate(arena).copyFrom(MemorySegment.ofArray(id));
            MemorySegment config = NcclLibrary.nonBlockingConfig(arena);
            int code = context.attempt(() -> Nccl.ncclCommInitRankConfig(found, size, name, rank, config));
            handle = found.get(ADDRESS, 0);
            NcclLibrary.check("ncclCommInitRankConfig", code);
        }
    }

    /** Returns whether all that was begun has been done, or else enqueued. It throws an asynchronous error. */
    synchronized boolean isReady() {
        NcclLibrary.check("ncclCommGetAsyncError", Nccl.ncclCommGetAsyncError(handle(), state));
        int code = state.get(JAVA_INT, 0);
        NcclLibrary.check("the NCCL communicator", code);
        return code == Nccl.ncclSuccess();
    }

    /** Begins the calls that are made on the handle, as one group. A group belongs to the OS thread: they never park. */
    synchronized void post(Consumer<MemorySegment> calls) {
        MemorySegment comm = handle();
        NcclLibrary.check("ncclGroupEnd", context.attempt(() -> {
            NcclLibrary.check("ncclGroupStart", groupStart.apply());
            try {
                calls.accept(comm);
            } catch (RuntimeException | Error e) {
                groupEnd.apply();
                throw e;
            }
            return groupEnd.apply();
        }));
    }

    /** Begins to flush what has been sent. */
    synchronized void beginFinalize() {
        NcclLibrary.check("ncclCommFinalize", context.attempt(() -> Nccl.ncclCommFinalize(handle())));
    }

    private MemorySegment handle() {
        if (handle.equals(NULL)) {
            throw new MusterException("the NCCL communicator has ended");
        }
        return handle;
    }

    /** Frees a communicator that has been finalized. It waits for the members on this host to get as far. */
    void destroy() {
        end("ncclCommDestroy", Nccl::ncclCommDestroy);
    }

    /** Ends the kernels at once, and frees the communicator when they have left their streams and graphs. */
    void abort() {
        end("ncclCommAbort", Nccl::ncclCommAbort);
    }

    private void end(String function, ToIntFunction<MemorySegment> free) {
        MemorySegment comm = withdraw();
        try (context) {
            if (!comm.equals(NULL)) {
                NcclLibrary.check(function, context.attempt(() -> free.applyAsInt(comm)));
            }
        }
    }

    private synchronized MemorySegment withdraw() {
        MemorySegment comm = handle;
        handle = NULL;
        return comm;
    }
}
