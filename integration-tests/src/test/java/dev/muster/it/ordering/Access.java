package dev.muster.it.ordering;

/**
 * A load or store of shared memory.
 *
 * @param site the class and method that made it
 * @param released what a rank learns by reading a store and then acquiring
 */
record Access(int rank, int time, String site, Clock released) {
    boolean happensBefore(Clock clock) {
        return time <= clock.time(rank);
    }
}
