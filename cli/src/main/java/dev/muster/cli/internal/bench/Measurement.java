package dev.muster.cli.internal.bench;

import java.util.OptionalDouble;
import java.util.OptionalLong;

/**
 * What was found for one size and placement.
 *
 * @param micros the time of one iteration
 * @param coldMicros the same among the first calls of a JVM, if those were timed
 * @param wrong the wrong elements on all ranks, if they were checked
 */
record Measurement(
        SizeSeries series,
        long count,
        boolean inPlace,
        int iterations,
        double micros,
        OptionalDouble coldMicros,
        String algorithm,
        OptionalLong wrong) {
    long bytes() {
        return series.bytes(count);
    }

    /** Returns decimal gigabytes a second. */
    double algorithmBandwidth() {
        return micros > 0 ? bytes() / micros / 1e3 : 0;
    }

    double busBandwidth() {
        return algorithmBandwidth() * series.operation().busFactor(series.ranks());
    }
}
