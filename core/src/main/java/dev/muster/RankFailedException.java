package dev.muster;

import dev.muster.provider.MusterException;

/**
 * A rank's own code threw, in a {@link Simulation} or in a {@link Driver}'s handler. The cause is what the first such
 * rank threw, not what its peers suffered as a result.
 */
public final class RankFailedException extends MusterException {
    private static final long serialVersionUID = 1;

    private final int rank;

    RankFailedException(int rank, Throwable cause) {
        super("rank " + rank + " failed: " + cause, cause);
        this.rank = rank;
    }

    /** Returns the rank that failed first. */
    public int worldRank() {
        return rank;
    }
}
