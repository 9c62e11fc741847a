package dev.muster.it.soak;

import java.time.Duration;

/**
 * What a run is made under.
 *
 * @param timeout Muster's timeout while all ranks are alive, and what a survivor of a kill gets beyond its deadline
 */
record Conditions(int ranks, long seed, Duration timeout, DefectiveBackend.Kind defect) {
    Conditions {
        if (ranks < 2) {
            throw new IllegalArgumentException("a run needs at least 2 ranks, not " + ranks);
        }
    }

    static Conditions of(int ranks, long seed) {
        return new Conditions(ranks, seed, Duration.ofSeconds(30), DefectiveBackend.Kind.NONE);
    }
}
