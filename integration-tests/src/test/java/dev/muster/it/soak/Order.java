package dev.muster.it.soak;

import java.io.Serializable;
import java.time.Duration;

/**
 * Has a process join as a rank, play a programme and close.
 *
 * @param operations how many the programme holds
 * @param samples how often the gauges are read along the way
 * @param endless whether to do all that again and again, each time with another programme
 */
record Order(int rank, long seed, long operations, int samples, Duration timeout, boolean endless)
        implements Serializable {}
