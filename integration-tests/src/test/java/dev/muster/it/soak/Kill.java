package dev.muster.it.soak;

import java.time.Duration;
import java.util.List;

/**
 * One SIGKILL and what came of it.
 *
 * @param phase what the victim was doing when it died
 */
record Kill(int victim, Phase phase, List<Reaction> reactions) {
    /** What a survivor threw, and how long after the signal. */
    record Reaction(RankStatus.Threw threw, Duration delay) {}

    /**
     * Throws AssertionError unless each reaction is one that a death explains. A rank that does not need the victim
     * just then meets another survivor's close, and one that waits to join may meet its deadline: it cannot tell a victim that had yet to come from a late rank, and a dead rank 0 may be replaced.
     */
    void check() {
        for (Reaction reaction : reactions) {
            RankStatus.Threw threw = reaction.threw();
            boolean explained = switch (threw.reason()) {
                case PEER_DIED -> threw.blamed().equals(List.of(victim));
                case PEER_CLOSED -> true;
                case TIMEOUT -> threw.phase() == Phase.JOINING;
                default -> false;
            };
            if (!explained) {
                throw new AssertionError("wrong failure " + reaction.delay().toMillis() + " ms after rank " + victim
                        + " was killed in " + phase + ": " + threw);
            }
        }
    }
}
