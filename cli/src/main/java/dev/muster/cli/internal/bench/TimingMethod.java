package dev.muster.cli.internal.bench;

import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** How each size is measured. */
record TimingMethod(
        OptionalInt givenIterations,
        int warmups,
        int checks,
        Summary summary,
        Blocking blocking,
        int cycles,
        OptionalDouble percentile,
        Duration jitWarmup,
        Optional<Duration> idleBeforeCold,
        boolean touch,
        BufferOrigin memory) {
    /** What follows each call. */
    enum Blocking {
        NONE,
        TIMED_BARRIER,
        WAIT,
        UNTIMED_BARRIER;

        /** The constants are in the order of nccl-tests' {@code -z}. */
        static Blocking ofFlag(int value) {
            return values()[value];
        }
    }

    /** Which of the ranks' times is reported. */
    enum Summary {
        RANK_ZERO,
        MEAN,
        LEAST,
        GREATEST;

        /** The constants are in the order of nccl-tests' {@code -a}. */
        static Summary ofFlag(int value) {
            return values()[value];
        }

        double of(double[] times) {
            var all = Arrays.stream(times).summaryStatistics();
            return switch (this) {
                case RANK_ZERO -> times[0];
                case MEAN -> all.getAverage();
                case LEAST -> all.getMin();
                case GREATEST -> all.getMax();
            };
        }
    }

    /** The 20 calls of nccl-tests would take a few microseconds at small sizes, and mostly time the barrier before. */
    int iterations(long bytes) {
        return givenIterations.orElse(Math.clamp((128L << 20) / Math.max(1, bytes), 5, 10_000));
    }
}
