package dev.muster.testkit.internal;

import dev.muster.RankFailedException;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/** The seeds of a run: the same every time, unless system properties choose others or more. */
public final class Seeds {
    private static final String FIRST = "muster.testkit.seed";
    private static final String COUNT = "muster.testkit.seeds";

    private Seeds() {}

    /** Runs a test with each seed, and says in a failure how to replay it. */
    public static void forEach(LongConsumer test) {
        long first = property(FIRST, Long.MIN_VALUE);
        LongStream.range(0, property(COUNT, 1)).map(i -> first + i).forEach(seed -> {
            try {
                test.accept(seed);
            } catch (RankFailedException | AssertionError e) {
                Throwable cause = e instanceof RankFailedException && e.getCause() != null ? e.getCause() : e;
                throw new AssertionError(cause.getMessage() + "\nreplay with -D" + FIRST + "=" + seed, e);
            }
        });
    }

    private static long property(String name, long least) {
        String text = System.getProperty(name, "1");
        long value;
        try {
            value = Long.parseLong(text.strip());
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(name + " is '" + text + "', but must be a whole number", e);
        }
        if (value < least) {
            throw new IllegalArgumentException(name + " is " + value + ", but must be at least " + least);
        }
        return value;
    }

    /** Returns a seed for one use of a run's seed, unrelated to those for other uses. */
    static long derive(long seed, int use) {
        return SourceData.scramble(SourceData.scramble(seed) + use);
    }
}
