package dev.muster.it.soak;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * How a resource moved in one process: its lowest value in the second quarter of the samples and in the last. The first
 * quarter is left to class loading and compiling. A leak lifts the floor, and what comes and goes does not.
 */
record Trend(Resource resource, long early, long late) {
    static final int FEWEST_SAMPLES = 4;

    /** Returns each resource's trend, or throws AssertionError if one is not flat. */
    static List<Trend> checkFlat(List<Map<Resource, Long>> samples) {
        List<Trend> trends = of(samples);
        List<Trend> leaks = trends.stream().filter(trend -> !trend.isFlat()).toList();
        if (!leaks.isEmpty()) {
            throw new AssertionError(leaks.stream()
                    .map(leak -> "leak: " + leak + " in "
                            + series(samples, leak.resource()).toList())
                    .collect(joining("\n")));
        }
        return trends;
    }

    private static List<Trend> of(List<Map<Resource, Long>> samples) {
        if (samples.size() < FEWEST_SAMPLES) {
            throw new IllegalArgumentException("a trend needs " + FEWEST_SAMPLES + " samples, not " + samples.size());
        }
        int quarter = samples.size() / 4;
        List<Map<Resource, Long>> early = samples.subList(quarter, 2 * quarter);
        List<Map<Resource, Long>> late = samples.subList(samples.size() - quarter, samples.size());
        return Stream.of(Resource.values())
                .map(resource -> new Trend(resource, floor(early, resource), floor(late, resource)))
                .toList();
    }

    private static long floor(List<Map<Resource, Long>> samples, Resource resource) {
        return series(samples, resource).min(Long::compare).orElseThrow();
    }

    private static Stream<Long> series(List<Map<Resource, Long>> samples, Resource resource) {
        return samples.stream().map(sample -> sample.get(resource));
    }

    private boolean isFlat() {
        return late - early <= resource.slack();
    }

    @Override
    public String toString() {
        return resource + " " + early + " -> " + late;
    }
}
