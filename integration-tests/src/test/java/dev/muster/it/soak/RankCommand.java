package dev.muster.it.soak;

import java.io.Serializable;
import java.time.Duration;

/**
 * Has a process join as a rank, run a workload and close.
 *
 * @param operations how many the workload holds
 * @param samples how often the resources are read along the way
 * @param endless whether to do all that again and again, each time with another workload
 */
record RankCommand(int rank, long seed, long operations, int samples, Duration timeout, boolean endless)
        implements Serializable {}
