package dev.muster.it.soak;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * How a gauge moved in one process: its lowest value in the second quarter of the samples and in the last. The first
 * quarter is left to class loading and compiling. A leak lifts the floor, and what comes and goes does not.
 */
record Trend(Gauge gauge, long early, long late) {
    static final int FEWEST_SAMPLES = 4;

    /** Returns each gauge's trend, or throws AssertionError if one is not flat. */
    static List<Trend> checkFlat(List<Map<Gauge, Long>> samples) {
        List<Trend> trends = of(samples);
        List<Trend> leaks = trends.stream().filter(trend -> !trend.isFlat()).toList();
        if (!leaks.isEmpty()) {
            throw new AssertionError(leaks.stream()
                    .map(leak -> "leak: " + leak + " in "
                            + series(samples, leak.gauge()).toList())
                    .collect(joining("\n")));
        }
        return trends;
    }

    private static List<Trend> of(List<Map<Gauge, Long>> samples) {
        if (samples.size() < FEWEST_SAMPLES) {
            throw new IllegalArgumentException("a trend needs " + FEWEST_SAMPLES + " samples, not " + samples.size());
        }
        int quarter = samples.size() / 4;
        List<Map<Gauge, Long>> early = samples.subList(quarter, 2 * quarter);
        List<Map<Gauge, Long>> late = samples.subList(samples.size() - quarter, samples.size());
        return Stream.of(Gauge.values())
                .map(gauge -> new Trend(gauge, floor(early, gauge), floor(late, gauge)))
                .toList();
    }

    private static long floor(List<Map<Gauge, Long>> samples, Gauge gauge) {
        return series(samples, gauge).min(Long::compare).orElseThrow();
    }

    private static Stream<Long> series(List<Map<Gauge, Long>> samples, Gauge gauge) {
        return samples.stream().map(sample -> sample.get(gauge));
    }

    private boolean isFlat() {
        return late - early <= gauge.slack();
    }

    @Override
    public String toString() {
        return gauge + " " + early + " -> " + late;
    }
}
