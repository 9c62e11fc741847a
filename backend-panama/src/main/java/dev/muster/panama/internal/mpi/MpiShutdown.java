package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.MpiTransport.Requests;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/**
 * Ends Muster's use of MPI, when the JVM exits or when the engine finalises MPI, whichever comes first.
 *
 * <p>A launcher ends the whole job if a process exits without {@code MPI_Finalize}, which in turn waits for all
 * processes for ever. So a process first waits for the others in a barrier that it can give up, and meanwhile keeps
 * serving the store. If it does give up, exiting without finalising is just what frees the job from a process that hangs.
 */
final class MpiShutdown {
    private static final Setting<Integer> EXIT_SECONDS = Setting.ofInt("MUSTER_MPI_EXIT_SECONDS", 0, Integer.MAX_VALUE);

    /** How long an exit waits when a peer may hang, and how long {@code MPI_Finalize} may then take. */
    private static final Duration BRIEF = Duration.ofSeconds(10);

    /** Once all processes are here, closed groups finish their cleanup at once, unless a peer never closed its end. */
    private static final Duration CLEANUP = Duration.ofSeconds(1);

    private final MpiLibrary mpi;
    private final boolean startedHere;
    private final MpiTransport transport;
    private final MpiProgressThread progress;
    private final Runnable withdrawCallback;
    private final AtomicInteger users = new AtomicInteger();
    private final CountDownLatch finished = new CountDownLatch(1);
    private volatile Duration timeout = BRIEF;
    private volatile boolean peerMayHang;
    private volatile boolean allEnded;
    private volatile boolean finalizing;

    MpiShutdown(MpiLibrary mpi, boolean startedHere, MpiTransport transport, MpiProgressThread progress) {
        this.mpi = mpi;
        this.startedHere = startedHere;
        this.transport = transport;
        this.progress = progress;
        withdrawCallback = mpi.beforeFinalize(this::onFinalize);
        Runtime.getRuntime().addShutdownHook(new Thread(this::onExit, "muster-mpi-exit"));
    }

    /** Counts a group or a rendezvous as open. An exit before it {@linkplain #release closes} is taken for a failure. */
    void retain(RankContext rank) {
        timeout = rank.settings()
                .get(EXIT_SECONDS)
                .map(Duration::ofSeconds)
                .orElse(rank.timeout().compareTo(BRIEF) > 0 ? rank.timeout() : BRIEF);
        peerMayHang = false;
        users.incrementAndGet();
    }

    void release() {
        users.decrementAndGet();
    }

    /** Notes that a process may hang or be out of reach. The next group or rendezvous to open clears the note. */
    void notePeerMayHang() {
        peerMayHang = true;
    }

    boolean haveAllEnded() {
        return allEnded;
    }

    /** The engine's {@code MPI_Finalize} would wait for all processes anyway, and those may still need the store. */
    private void onFinalize() {
        finalizing = true;
        leave(() -> false);
    }

    private void onExit() {
        long start = System.nanoTime();
        if (finalizing) {
            return;
        }
        leave(() -> hasPassed(start, timeout) || ((peerMayHang || users.get() > 0) && hasPassed(start, BRIEF)));
        if (!allEnded) {
            // Not the logger, whose own shutdown hook has closed it. MPICH's launcher says nothing, and may report
            // success.
            System.err.println("Muster: not all processes of the MPI job ended within "
                    + PollBackoff.seconds(Duration.ofNanos(System.nanoTime() - start))
                    + " of this one, so the launcher will end them. If they were meant to run on, close the Rank before"
                    + " exiting and raise " + EXIT_SECONDS + ".");
        }
        try {
            var _ = finished.await(BRIEF.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void leave(BooleanSupplier givingUp) {
        if (transport.isDisabled()) {
            return;
        }
        try {
            Requests barrier = transport.newRequests(1, Arena.global());
            barrier.barrier(0);
            allEnded = poll(givingUp, () -> {
                barrier.test();
                return !barrier.isActive(0);
            });
            long start = System.nanoTime();
            var _ = allEnded && poll(() -> hasPassed(start, CLEANUP), progress::advance);
        } catch (RuntimeException e) {
            System.getLogger("dev.muster").log(Level.WARNING, "MPI failed while the process ended", e);
        } finally {
            transport.disable();
            progress.stop();
        }
    }

    private static boolean poll(BooleanSupplier givingUp, BooleanSupplier done) {
        PollBackoff backoff = new PollBackoff();
        while (!done.getAsBoolean()) {
            if (givingUp.getAsBoolean()) {
                return false;
            }
            backoff.pause();
        }
        return true;
    }

    private static boolean hasPassed(long start, Duration duration) {
        return System.nanoTime() - start >= TimeUnit.NANOSECONDS.convert(duration);
    }

    /** Runs on the thread that started MPI, after Muster's last use of it. */
    void finish() {
        try {
            if (finalizing) {
                return;
            }
            if (!startedHere) {
                // The engine may finalise from a C exit handler, when there is no JVM left to call back.
                withdrawCallback.run();
            } else if (allEnded) {
                mpi.finalizeLibrary();
            }
        } finally {
            finished.countDown();
        }
    }
}
