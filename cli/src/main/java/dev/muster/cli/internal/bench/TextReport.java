package dev.muster.cli.internal.bench;

import dev.muster.cli.internal.launch.Output;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** The table of nccl-tests, a row at a time. All other lines start with {@code #}. */
final class TextReport implements BenchReport {
    private static final String HEADINGS = """
            #
            #                                                            out-of-place                      in-place
            #       size        count   type   redop  root       time   algbw   busbw #wrong       time   algbw   busbw #wrong
            #        (B)   (elements)                            (us)  (GB/s)  (GB/s)              (us)  (GB/s)  (GB/s)""";
    private static final String CALL = "%12d %12d %6s %7s %5d";
    private static final String FIGURES = " %10s %7s %7s %6s";
    private static final String ABSENT = "N/A";

    private final BenchConditions conditions;
    private final Output output;
    private final DoubleSummaryStatistics busBandwidths = new DoubleSummaryStatistics();

    private String algorithm = "";

    TextReport(BenchConditions conditions, Output output) {
        this.conditions = conditions;
        this.output = output;
    }

    @Override
    public void begin() {
        output.result(format(
                "# %s: backend %s, %s %d, memory %s, lanes %s, lane threads %d, touch %s",
                ChoiceNames.of(conditions.operation()),
                conditions.backend(),
                conditions.threads() ? "threads" : "processes",
                conditions.ranks(),
                ChoiceNames.of(conditions.method().memory()),
                conditions.lanes() == 0 ? "auto" : conditions.lanes(),
                conditions.laneThreads(),
                conditions.method().touch() ? "on" : "off"));
        conditions.method().percentile().ifPresent(p -> output.result("# times are percentile " + p));
        if (conditions.method().blocking() != TimingMethod.Blocking.NONE) {
            output.result("# after each call: "
                    + ChoiceNames.of(conditions.method().blocking()).replace('_', ' '));
        }
        if (conditions.method().idleBeforeCold().isPresent()) {
            output.result("# the last columns are the cold times (us), of calls 20 to 300");
        }
        output.result(HEADINGS);
    }

    @Override
    public void add(List<Measurement> row) {
        Measurement first = row.getFirst();
        SizeSeries series = first.series();
        row.forEach(each -> busBandwidths.accept(each.busBandwidth()));
        if (!first.algorithm().equals(algorithm)) {
            algorithm = first.algorithm();
            output.result("# algorithm " + algorithm);
        }
        String cold = row.stream()
                .flatMapToDouble(each -> each.coldMicros().stream())
                .mapToObj(micros -> format(" %10.2f", micros))
                .collect(Collectors.joining());
        output.result(format(
                        CALL,
                        first.bytes(),
                        first.count(),
                        series.type(),
                        series.operation().reduces() ? series.op() : "none",
                        series.operation().hasRoot() ? series.root() : -1)
                + figures(first)
                + (row.size() > 1 ? figures(row.getLast()) : format(FIGURES, ABSENT, ABSENT, ABSENT, ABSENT))
                + cold);
    }

    private static String figures(Measurement measurement) {
        return format(
                FIGURES,
                format("%.2f", measurement.micros()),
                format("%.2f", measurement.algorithmBandwidth()),
                format("%.2f", measurement.busBandwidth()),
                measurement.wrong().isPresent() ? measurement.wrong().getAsLong() : ABSENT);
    }

    @Override
    public void end(long wrong) {
        String verdict = conditions.method().checks() == 0 ? "not checked" : wrong + (wrong == 0 ? " OK" : " FAILED");
        output.result("# Out of bounds values : " + verdict);
        output.result(format("# Avg bus bandwidth    : %.4f", busBandwidths.getAverage()));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation's library is not a dependency.
    private static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
