package dev.muster.cli.internal.bench;

import java.util.List;

/** Takes the measurements as they are made. */
interface BenchReport {
    void begin();

    /** Adds one size: out of place, then in place if the subject works so. */
    void add(List<Measurement> row);

    void end(long wrong);
}
