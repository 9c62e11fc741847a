package dev.muster.it.soak;

import static java.util.stream.Collectors.joining;

import dev.muster.it.soak.SoakRankProcess.Code;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** One long workload on ranks that join once. It ends with an AssertionError at the first thing that is wrong. */
final class Soak {
    private Soak() {}

    /** The checked calls of whole groups, and how the resources moved in each rank's process. */
    record Result(long operations, List<List<Trend>> trends) {
        @Override
        public String toString() {
            return operations + " operations, all right; nothing left in shared memory"
                    + trends.stream().map(rank -> "\n  " + rank).collect(joining());
        }
    }

    static Result run(Conditions conditions, long operations, int samples, IntFunction<Code> codeOfRank)
            throws IOException, InterruptedException {
        try (Supervisor supervisor = new Supervisor(conditions)) {
            try {
                List<SoakRankProcess> ranks = new ArrayList<>();
                while (ranks.size() < conditions.ranks()) {
                    ranks.add(supervisor.hire(codeOfRank.apply(ranks.size())));
                }
                List<RankStatus.Completed> reports =
                        supervisor.runWorkload(ranks, conditions.seed(), operations, samples);
                supervisor.checkNothingLeft();
                return new Result(
                        reports.stream()
                                .mapToLong(RankStatus.Completed::operations)
                                .sum(),
                        reports.stream()
                                .map(completed -> Trend.checkFlat(completed.samples()))
                                .toList());
            } catch (AssertionError e) {
                throw supervisor.explain(e);
            }
        }
    }
}
