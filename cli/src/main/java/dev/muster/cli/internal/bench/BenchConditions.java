package dev.muster.cli.internal.bench;

/**
 * What a reader needs to know beside the figures.
 *
 * @param lanes 0 if the backend chose
 */
record BenchConditions(
        BenchOperation operation,
        String backend,
        int ranks,
        boolean threads,
        TimingMethod method,
        int lanes,
        int laneThreads) {}
