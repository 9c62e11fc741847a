package dev.muster.panama.internal.mpi;

import static dev.muster.panama.internal.mpi.Mpi.POINTER;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.panama.internal.mpi.Abi.Predefined;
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
 * inside MPI once {@link #retire} has returned.
 */
final class Transport {
    private final Mpi mpi;
    private final Abi abi;
    private final long communicator;
    private final long bytesType;
    private final long noRequest;
    private final Function isend;
    private final Function irecv;
    private final Function ibarrier;
    private final Function iprobe;
    private final Function getCount;
    private final Function testSome;
    private final Function cancel;
    private final MemorySegment number = Arena.global().allocate(JAVA_INT);
    private final MemorySegment status;
    private boolean retired;

    /** A message that has arrived and has not been received. */
    record Arrival(int process, int bytes) {}

    Transport(Mpi mpi, long communicator) {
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
    synchronized void retire() {
        retired = true;
    }

    synchronized boolean isRetired() {
        return retired;
    }

    Requests newRequests(int count, Arena arena) {
        return new Requests(count, arena);
    }

    private void run(Function function, long a, long b, long c, long d, long e, long f, long g) {
        mpi.check(function, attempt(function, a, b, c, d, e, f, g));
    }

    private synchronized int attempt(Function function, long a, long b, long c, long d, long e, long f, long g) {
        if (retired) {
            throw new CommunicationException(Reason.BACKEND, List.of(), "MPI has been finalised in this process");
        }
        return function.call(a, b, c, d, e, f, g);
    }

    /**
     * Numbered places for operations in flight, used by one thread at a time. The memory of an operation belongs to MPI
     * until its place is no longer {@linkplain #isActive active}.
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
            for (int place = 0; place < count; place++) {
                abi.write(handles, place, noRequest);
            }
        }

        void send(int place, MemorySegment memory, int bytes, int process, int tag) {
            run(isend, memory.address(), bytes, bytesType, process, tag, communicator, addressOf(place));
        }

        void receive(int place, MemorySegment memory, int process, int tag) {
            run(irecv, memory.address(), memory.byteSize(), bytesType, process, tag, communicator, addressOf(place));
        }

        /** Starts a barrier of all processes. */
        void barrier(int place) {
            run(ibarrier, communicator, addressOf(place), 0, 0, 0, 0, 0);
        }

        /** Lets a receive complete that no message will match. MPI cannot do this for a send. */
        void cancel(int place) {
            run(cancel, addressOf(place), 0, 0, 0, 0, 0, 0);
        }

        boolean isActive(int place) {
            return abi.read(handles, place) != noRequest;
        }

        /** Lets MPI work, and frees the places of the operations that have completed. */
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

        private long addressOf(int place) {
            return handles.address() + place * abi.handle.byteSize();
        }
    }
}
