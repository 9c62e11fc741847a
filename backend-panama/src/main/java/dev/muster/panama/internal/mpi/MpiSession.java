package dev.muster.panama.internal.mpi;

import dev.muster.provider.UnavailableException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** A running MPI, and what all ranks and groups of this process share of it. */
final class MpiSession {
    private final int process;
    private final long job;
    private final int largestTag;
    private final AtomicLong nextTag = new AtomicLong(MpiStoreMessage.TAGS);
    private final MpiTransport transport;
    private final MpiProgressThread progress;
    private final MpiMessenger messenger;
    private final MpiStoreClient store;
    private final MpiShutdown shutdown;

    private MpiSession(MpiLibrary mpi, boolean startedHere) {
        long communicator = mpi.duplicateWorld();
        process = mpi.worldRank();
        job = mpi.broadcast(ThreadLocalRandom.current().nextLong(), communicator);
        largestTag = mpi.largestTag();
        transport = new MpiTransport(mpi, communicator);
        progress = new MpiProgressThread(transport::isDisabled);
        messenger = new MpiMessenger(transport, progress);
        store = new MpiStoreClient(messenger);
        shutdown = new MpiShutdown(mpi, startedHere, transport, progress);
        if (process == MpiStoreServer.PROCESS) {
            progress.add(new MpiStoreServer(messenger, progress, shutdown::haveAllEnded));
        }
    }

    /** Starts MPI unless the engine has, and waits for all processes. The same thread then calls {@link #serve}. */
    static MpiSession start(MpiLibrary mpi, MpiLauncher launcher) {
        if (mpi.isFinalized()) {
            throw new UnavailableException("the program has finalised it, and MPI cannot start twice in one process");
        }
        boolean startedHere = !mpi.isInitialized();
        if (startedHere) {
            try (SignalHandlerGuard _ = new SignalHandlerGuard()) {
                mpi.initialize();
            }
        }
        if (!mpi.allowsThreads()) {
            throw new UnavailableException("Muster calls it from several threads; "
                    + (startedHere ? "use a build that has" : "the program has to start it with")
                    + " MPI_THREAD_MULTIPLE");
        }
        if (mpi.worldSize() != launcher.processes()) {
            throw new UnavailableException(
                    mpi.location() + " sees " + mpi.worldSize() + " of the launcher's " + launcher.processes()
                            + " processes; set " + MpiLauncher.LIBRARY + " to the launcher's own library");
        }
        return new MpiSession(mpi, startedHere);
    }

    /** Does the work that no caller waits for, until the process ends. */
    void serve() {
        progress.serve();
        shutdown.finish();
    }

    /** Returns this process's rank in MPI's world. */
    int process() {
        return process;
    }

    /** Returns a number that all processes of this MPI job have in common, and those of another do not. */
    long job() {
        return job;
    }

    /** Returns the first of some tags on which this process has never received. */
    int reserveTags(int count) {
        long first = nextTag.getAndAdd(count);
        if (first + count - 1 > largestTag) {
            throw new UnavailableException("this process has formed so many groups that MPI's " + largestTag
                    + " tags are used up; keep groups open rather than forming them again");
        }
        return (int) first;
    }

    MpiTransport transport() {
        return transport;
    }

    MpiProgressThread progress() {
        return progress;
    }

    MpiMessenger messenger() {
        return messenger;
    }

    MpiStoreClient store() {
        return store;
    }

    MpiShutdown shutdown() {
        return shutdown;
    }
}
