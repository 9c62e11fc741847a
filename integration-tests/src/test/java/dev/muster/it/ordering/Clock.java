package dev.muster.it.ordering;

import java.util.Arrays;

/** An immutable vector clock: for each rank, the time up to which its accesses are known to have happened. */
final class Clock {
    private final int[] times;

    Clock(int ranks) {
        this(new int[ranks]);
    }

    private Clock(int[] times) {
        this.times = times;
    }

    int time(int rank) {
        return times[rank];
    }

    Clock tick(int rank) {
        int[] later = times.clone();
        later[rank]++;
        return new Clock(later);
    }

    Clock join(Clock other) {
        int[] both = new int[times.length];
        Arrays.setAll(both, rank -> Math.max(times[rank], other.times[rank]));
        return new Clock(both);
    }
}
