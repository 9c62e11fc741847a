package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The one MPI of this process. MPI starts once and never again, and outlives every rank that uses it, so this is the
 * exception to Muster's having no static state. Worlds that share it still meet nowhere: each group has its own tags.
 */
final class ProcessMpi {
    static final ProcessMpi INSTANCE = new ProcessMpi();

    private @Nullable MpiLibrary mpi;
    private @Nullable CompletableFuture<MpiSession> session;

    private ProcessMpi() {}

    /** Loads the library if an MPI launched this process, but does not start it. */
    Availability probe(Settings settings) {
        String remedy = "start it with the mpirun of Open MPI or MPICH, as in `mpirun -n 2 muster doctor`";
        try {
            MpiLauncher launcher = MpiLauncher.of(settings);
            remedy = "set " + MpiLauncher.LIBRARY + " to the launcher's " + launcher.family() + " library";
            MpiLibrary loaded = library(launcher, settings);
            return Availability.available(loaded.version() + " at " + loaded.location());
        } catch (UnavailableException | IllegalArgumentException e) {
            return Availability.unavailable(String.valueOf(e.getMessage()), remedy);
        }
    }

    private synchronized MpiLibrary library(MpiLauncher launcher, Settings settings) {
        if (mpi == null) {
            mpi = new MpiLibrary(launcher.load(settings));
        }
        return mpi;
    }

    synchronized boolean isStarted() {
        return session != null;
    }

    /** Returns the running MPI. The first request starts it, which takes every process of the job. */
    MpiSession session(RankContext rank) {
        MpiLauncher launcher = MpiLauncher.of(rank.settings());
        try {
            return start(launcher, rank.settings())
                    .get(TimeUnit.NANOSECONDS.convert(rank.timeout()), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            throw new CommunicationException(
                    Reason.TIMEOUT,
                    List.of(),
                    "MPI did not start within " + PollBackoff.seconds(rank.timeout()) + "; it waits for all "
                            + launcher.processes()
                            + " processes of the job to join, and does not say which are missing");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw PollBackoff.interrupted(rank.worldRank(), "MPI to start");
        } catch (ExecutionException e) {
            Throwable cause = e.getCause() == null ? e : e.getCause();
            throw new UnavailableException("MPI did not start: " + cause.getMessage(), cause);
        }
    }

    /** {@code MPI_Init} has no deadline, and wants to be called by the thread that will call {@code MPI_Finalize}. */
    private synchronized CompletableFuture<MpiSession> start(MpiLauncher launcher, Settings settings) {
        if (session == null) {
            MpiLibrary loaded = library(launcher, settings);
            CompletableFuture<MpiSession> started = new CompletableFuture<>();
            Thread.ofPlatform().name("muster-mpi").daemon().start(() -> {
                try {
                    MpiSession running = MpiSession.start(loaded, launcher);
                    started.complete(running);
                    running.serve();
                } catch (RuntimeException | Error e) {
                    if (!started.completeExceptionally(e)) {
                        throw e;
                    }
                }
            });
            session = started;
        }
        return session;
    }
}
