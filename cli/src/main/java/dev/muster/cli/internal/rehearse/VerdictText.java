package dev.muster.cli.internal.rehearse;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Puts a verdict into words and tables. */
final class VerdictText {
    private VerdictText() {}

    static String of(Verdict verdict) {
        List<String> lines = new ArrayList<>();
        lines.add("Rehearsed " + verdict.worldSize() + (verdict.worldSize() == 1 ? " rank" : " ranks") + " on "
                + verdict.backend());
        lines.add("");
        lines.addAll(traffic(verdict.traffic()));
        verdict.context().forEach(use -> lines.addAll(use.lines()));
        if (!verdict.turns().isEmpty()) {
            lines.add("");
            lines.addAll(turns(verdict.turns()));
        }
        if (!verdict.tokens().isEmpty()) {
            lines.add("");
            lines.add(verdict.tokens().stream().map(String::valueOf).collect(joining(",", "Tokens: ", "")));
        }
        lines.add("");
        lines.add((verdict.ok() ? "OK" : "FAILED") + ": the largest relative error against the unsharded model is "
                + Verdict.format(verdict.error()) + " in " + verdict.rows() + " rows; "
                + Verdict.format(Verdict.TOLERANCE) + " is allowed");
        return String.join("\n", lines);
    }

    private static List<String> traffic(List<GroupTraffic> groups) {
        int width =
                groups.stream().mapToInt(group -> group.name().length()).max().orElse(1);
        String row = "  %-" + width + "s  %5s  %-8s  %5s  %11s  %9s";
        List<String> lines = new ArrayList<>();
        lines.add(format(row, "group", "ranks", "backend", "calls", "bytes", "time (ms)"));
        for (GroupTraffic group : groups) {
            lines.add(format(
                    row,
                    group.name(),
                    group.size(),
                    group.backend(),
                    group.calls(),
                    format("%,d", group.bytes()),
                    format("%.1f", group.nanos() / 1e6)));
        }
        return lines;
    }

    private static List<String> turns(List<MultiplexerRound> turns) {
        String row = "  %12s  %14s  %8s  %11s  %10s";
        List<String> lines = new ArrayList<>();
        lines.add(format(row, "decode batch", "prefill layers", "division", "prefill SMs", "decode SMs"));
        for (MultiplexerRound turn : turns) {
            lines.add(format(
                    row,
                    turn.decodeBatch(),
                    turn.prefillLayers(),
                    turn.division(),
                    turn.prefillSms(),
                    turn.decodeSms()));
        }
        lines.add("  (SM counts as granted by a simulated GPU)");
        return lines;
    }

    @SuppressWarnings("AnnotateFormatMethod") // The widths of the columns are computed.
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
