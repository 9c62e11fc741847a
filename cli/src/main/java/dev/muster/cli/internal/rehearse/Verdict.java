package dev.muster.cli.internal.rehearse;

import static java.util.stream.Collectors.joining;

import dev.muster.Plan;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * The result of a rehearsal.
 *
 * @param rows the rows that were compared, each rank's copy counting
 * @param error the largest relative error among them
 * @param tokens what rank 0's replica generated; none without a checkpoint
 * @param problems why it failed; none if it passed
 * @param context each different way in which ranks scanned
 */
record Verdict(
        int worldSize,
        long rows,
        double error,
        List<Integer> tokens,
        List<String> problems,
        List<GroupTraffic> traffic,
        List<MultiplexerRound> turns,
        List<ScanSetup> context) {
    /**
     * The largest relative error that passes. Rounding in fp32 comes to about 1e-6, and one wrong element of a
     * collective to far more than this.
     */
    static final double TOLERANCE = 1e-4;

    private static final int MOST_PROBLEMS_OF_RANKS = 3;

    static Verdict of(Plan plan, List<RankReport> reports) {
        RowComparison comparison = new RowComparison(plan);
        Deviation deviation = Deviation.NONE;
        Map<String, GroupTraffic> traffic = new LinkedHashMap<>();
        for (int rank = 0; rank < reports.size(); rank++) {
            for (RankReport.Result result : reports.get(rank).results()) {
                deviation = deviation.plus(comparison.of(rank, result));
            }
            deviation = deviation.plus(reports.get(rank).deviation());
            reports.get(rank).traffic().forEach(own -> traffic.merge(own.name(), own, GroupTraffic::beside));
        }
        List<String> problems = new ArrayList<>(reports.stream()
                .flatMap(report -> report.problems().stream())
                .limit(MOST_PROBLEMS_OF_RANKS)
                .toList());
        if (!(deviation.error() <= TOLERANCE)) {
            problems.add("the output differs from the unsharded model's by " + format(deviation.error()) + " at "
                    + deviation.place() + ", where " + format(TOLERANCE) + " is allowed");
        }
        List<MultiplexerRound> turns = reports.stream()
                .map(RankReport::turns)
                .filter(own -> !own.isEmpty())
                .findFirst()
                .orElse(List.of());
        List<ScanSetup> context = reports.stream()
                .flatMap(report -> report.context().stream())
                .distinct()
                .toList();
        return new Verdict(
                reports.size(),
                deviation.rows(),
                deviation.error(),
                reports.getFirst().tokens(),
                problems,
                List.copyOf(traffic.values()),
                turns,
                context);
    }

    static String format(double error) {
        return String.format(Locale.ROOT, "%.1e", error);
    }

    boolean ok() {
        return problems.isEmpty();
    }

    /** Returns the backend, or all that groups chose. A group of one, which moves nothing, counts only if all are. */
    String backend() {
        return traffic.stream()
                .filter(group -> group.size() > 1 || worldSize == 1)
                .map(GroupTraffic::backend)
                .distinct()
                .sorted()
                .collect(joining("+"));
    }
}
