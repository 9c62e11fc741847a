package dev.muster.panama.internal.mpi;

import static dev.muster.panama.internal.mpi.MpiLibrary.POINTER;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.panama.internal.mpi.MpiAbi.Predefined;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/**
 * MPI's non-blocking calls on Muster's own communicator. Peers are called processes: they are ranks of MPI's world,
 * which need not be Muster's.
 *
 * <p>Every call holds this object's lock. None waits for a peer, so the lock is brief, and it ensures that no thread is
 * inside MPI once {@link #disable} has returned.
 */
final class MpiTransport {
    private final MpiLibrary mpi;
    private final MpiAbi abi;
    private final long communicator;
    private final long bytesType;
    private final long noRequest;
    private final NativeFunction isend;
    private final NativeFunction irecv;
    private final NativeFunction ibarrier;
    private final NativeFunction iprobe;
    private final NativeFunction getCount;
    private final NativeFunction testSome;
    private final NativeFunction cancel;
    private final MemorySegment number = Arena.global().allocate(JAVA_INT);
    private final MemorySegment status;
    private boolean disabled;

    /** A message that has arrived and has not been received. */
    record Arrival(int process, int bytes) {}

    MpiTransport(MpiLibrary mpi, long communicator) {
        this.mpi = mpi;
        this.communicator = communicator;
        abi = mpi.abi();
        bytesType = mpi.handle(Predefined.BYTE);
        noRequest = mpi.handle(Predefined.REQUEST_NULL);
        MemoryLayout handle = abi.handle;
        isend = mpi.function("MPI_Isend", POINTER, JAVA_INT, handle, JAVA_INT, JAVA_INT, handle, POINTER);
        irecv = mpi.function("MPI_Irecv", POINTER, JAVA_INT, handle, JAVA_INT, JAVA_INT, handle, POINTER);
        ibarrier = mpi.function("MPI_Ibarrier", handle, POINTER);
        iprobe = mpi.function("MPI_Iprobe", JAVA_INT, JAVA_INT, handle, POINTER, POINTER);
        getCount = mpi.function("MPI_Get_count", POINTER, handle, POINTER);
        testSome = mpi.function("MPI_Testsome", JAVA_INT, POINTER, POINTER, POINTER, POINTER);
        cancel = mpi.function("MPI_Cancel", POINTER);
        status = Arena.global().allocate(abi.statusBytes, Long.BYTES);
    }

    /** Returns the oldest message of some process with a tag. The next receive from that process gets it. */
    synchronized Optional<Arrival> probe(int tag) {
        run(iprobe, abi.anySource, tag, communicator, number.address(), status.address(), 0, 0);
        if (number.get(JAVA_INT, 0) == 0) {
            return Optional.empty();
        }
        run(getCount, status.address(), bytesType, number.address(), 0, 0, 0, 0);
        return Optional.of(new Arrival(status.get(JAVA_INT, abi.sourceInStatus), number.get(JAVA_INT, 0)));
    }

    /** Refuses all further calls, so that MPI can be finalised. */
    synchronized void disable() {
        disabled = true;
    }

    synchronized boolean isDisabled() {
        return disabled;
    }

    Requests newRequests(int count, Arena arena) {
        return new Requests(count, arena);
    }

    private void run(NativeFunction function, long a, long b, long c, long d, long e, long f, long g) {
        mpi.check(function, attempt(function, a, b, c, d, e, f, g));
    }

    private synchronized int attempt(NativeFunction function, long a, long b, long c, long d, long e, long f, long g) {
        if (disabled) {
            throw new CommunicationException(Reason.BACKEND, List.of(), "MPI has been finalised in this process");
        }
        return function.call(a, b, c, d, e, f, g);
    }

    /**
     * Numbered slots for the requests of operations in flight, used by one thread at a time. The memory of an operation
     * belongs to MPI until its slot is no longer {@linkplain #isActive active}.
     */
    final class Requests {
        private final int count;
        private final MemorySegment handles;
        private final MemorySegment completed;
        private final MemorySegment indices;
        private final MemorySegment statuses;

        private Requests(int count, Arena arena) {
            this.count = count;
            handles = arena.allocate(abi.handle, count);
            completed = arena.allocate(JAVA_INT);
            indices = arena.allocate(JAVA_INT, count);
            statuses = arena.allocate((long) count * abi.statusBytes, Long.BYTES);
            for (int slot = 0; slot < count; slot++) {
                abi.write(handles, slot, noRequest);
            }
        }

        void send(int slot, MemorySegment memory, int bytes, int process, int tag) {
            run(isend, memory.address(), bytes, bytesType, process, tag, communicator, addressOf(slot));
        }

        void receive(int slot, MemorySegment memory, int process, int tag) {
            run(irecv, memory.address(), memory.byteSize(), bytesType, process, tag, communicator, addressOf(slot));
        }

        /** Starts a barrier of all processes. */
        void barrier(int slot) {
            run(ibarrier, communicator, addressOf(slot), 0, 0, 0, 0, 0);
        }

        /** Lets a receive complete that no message will match. MPI cannot do this for a send. */
        void cancel(int slot) {
            run(cancel, addressOf(slot), 0, 0, 0, 0, 0, 0);
        }

        boolean isActive(int slot) {
            return abi.read(handles, slot) != noRequest;
        }

        /** Lets MPI work, and frees the slots of the operations that have completed. */
        void test() {
            int code = attempt(
                    testSome,
                    count,
                    handles.address(),
                    completed.address(),
                    indices.address(),
                    statuses.address(),
                    0,
                    0);
            if (code != 0) {
                for (long i = 0; i < completed.get(JAVA_INT, 0); i++) {
                    mpi.check(testSome, statuses.get(JAVA_INT, i * abi.statusBytes + abi.errorInStatus));
                }
                mpi.check(testSome, code);
            }
        }

        private long addressOf(int slot) {
            return handles.address() + slot * abi.handle.byteSize();
        }
    }
}
