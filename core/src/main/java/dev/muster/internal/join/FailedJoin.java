package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * An attempt to join that had already failed when this rank came.
 *
 * <p>It may be left from an earlier run of the job, whose new rank 0 is still starting, so in general the rank waits
 * on. But a process that was running at the failure, and whose rank the attempt lacked, came too late for its own job.
 * It gives up as its peers have, unless rank 0 tries again at once.
 */
final class FailedJoin {
    private static final Duration TIME_TO_TRY_AGAIN = Duration.ofSeconds(3);

    private final CommunicationException cause;
    private final boolean missed;
    private final boolean ownJob;
    private final RendezvousWait retry = new RendezvousWait(TIME_TO_TRY_AGAIN);

    /** Notes a failure and its time; {@code missed} says that this rank had no part in the attempt. */
    FailedJoin(CommunicationException cause, Instant time, boolean missed) {
        this.cause = cause;
        this.missed = missed;
        ownJob = missed
                && ProcessHandle.current()
                        .info()
                        .startInstant()
                        .filter(time::isAfter)
                        .isPresent();
    }

    /** Throws once there is no more point in waiting for rank 0 to try again. */
    void check(RendezvousWait wait, String activity) {
        if (wait.isOver() || (ownJob && retry.isOver())) {
            throw new CommunicationException(
                    missed ? cause.reason() : Reason.TIMEOUT,
                    missed ? cause.ranks() : List.of(0),
                    "an attempt to " + activity + " had failed before this rank came, and rank 0 has not made another: "
                            + cause.getMessage());
        }
    }
}
