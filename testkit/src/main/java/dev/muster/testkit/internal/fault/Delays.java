package dev.muster.testkit.internal.fault;

import java.time.Duration;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Pauses drawn from a seed. */
public record Delays(long seed, Duration longest) {
    /**
     * Returns the pauses of one group or stream of a rank, in nanoseconds. Each has a series of its own, so the order
     * in which threads happen to run changes none.
     */
    LongSupplier series(int rank, String name) {
        long mixed = new SplittableRandom(seed).nextLong() + ((long) rank << Integer.SIZE) + name.hashCode();
        Random random = new Random(new SplittableRandom(mixed).nextLong());
        long bound = TimeUnit.NANOSECONDS.convert(longest);
        return () -> bound == 0 || random.nextBoolean() ? 0 : 1 + random.nextLong(bound);
    }
}
