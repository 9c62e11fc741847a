package dev.muster.it.soak;

import static java.util.stream.Collectors.joining;

import dev.muster.it.soak.PlayerProcess.Code;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** One long programme on ranks that join once. It ends with an AssertionError at the first thing that is wrong. */
final class Soak {
    private Soak() {}

    /** The checked calls of whole groups, and how the gauges moved in each rank's process. */
    record Result(long operations, List<List<Trend>> trends) {
        @Override
        public String toString() {
            return operations + " operations, all right; nothing left in shared memory"
                    + trends.stream().map(rank -> "\n  " + rank).collect(joining());
        }
    }

    static Result run(Conditions conditions, long operations, int samples, IntFunction<Code> codeOfRank)
            throws IOException, InterruptedException {
        try (Crew crew = new Crew(conditions)) {
            try {
                List<PlayerProcess> ranks = new ArrayList<>();
                while (ranks.size() < conditions.ranks()) {
                    ranks.add(crew.hire(codeOfRank.apply(ranks.size())));
                }
                List<Report.Played> reports = crew.play(ranks, conditions.seed(), operations, samples);
                crew.checkNothingLeft();
                return new Result(
                        reports.stream().mapToLong(Report.Played::operations).sum(),
                        reports.stream()
                                .map(played -> Trend.checkFlat(played.samples()))
                                .toList());
            } catch (AssertionError e) {
                throw crew.explain(e);
            }
        }
    }
}
