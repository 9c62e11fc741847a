package dev.muster.cli.internal.bench;

import java.util.OptionalLong;

/**
 * What was found for one size and placement.
 *
 * @param micros the time of one iteration
 * @param wrong the wrong elements on all ranks, if they were checked
 */
record Measurement(SizeSeries series, long count, boolean inPlace, int iterations, double micros, OptionalLong wrong) {
    long bytes() {
        return series.bytes(count);
    }

    /** Returns decimal gigabytes a second. */
    double algorithmBandwidth() {
        return micros > 0 ? bytes() / micros / 1e3 : 0;
    }

    double busBandwidth() {
        return algorithmBandwidth() * series.subject().busFactor(series.ranks());
    }
}
