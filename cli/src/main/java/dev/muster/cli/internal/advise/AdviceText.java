package dev.muster.cli.internal.advise;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.muster.cli.internal.plan.Phrases;
import dev.muster.cli.internal.plan.Table;
import dev.muster.model.advice.Advice;
import dev.muster.model.advice.Advice.Cause;
import dev.muster.model.advice.Advice.Choice;
import dev.muster.model.advice.Advice.Rejection;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Writes advice as about one screen of text. */
final class AdviceText {
    private static final int WIDTH = 100;
    private static final List<String> HEADER =
            List.of("#", "layout", "weights/GPU", "KV tokens", "batch", "step ms", "tokens/s", "comm");

    /** Puts first the layout that people try first: the fewest copies and stages, and then the widest tp. */
    private static final Comparator<Rejection> USUAL_FIRST = comparingInt(
                    (Rejection rejection) -> rejection.layout().copies())
            .thenComparingInt(rejection -> rejection.layout().pp())
            .thenComparingInt(rejection -> -rejection.layout().tp());

    private final AdviceReport report;
    private final Advice advice;
    private final List<String> lines = new ArrayList<>();

    private AdviceText(AdviceReport report) {
        this.report = report;
        advice = report.advice();
    }

    static List<String> lines(AdviceReport report) {
        AdviceText text = new AdviceText(report);
        text.lines.add(report.heading());
        if (!report.shown().isEmpty()) {
            text.addChoices(report.shown());
        }
        text.addRejections();
        return text.lines;
    }

    private void addChoices(List<Choice> shown) {
        int count = advice.choices().size();
        lines.add((count == 1
                        ? "The one layout"
                        : "The best " + shown.size() + " of " + count + " layouts by " + report.goalName())
                + ", with " + report.workload() + ":");
        lines.add("");
        lines.addAll(Table.lines(HEADER, shown.size(), shown.size(), i -> row(i + 1, shown.get(i))));
        lines.add("");
        for (int i = 0; i < shown.size(); i++) {
            Choice choice = shown.get(i);
            String servers = choice.servers() == 1 ? "" : choice.servers() + " servers, each with ";
            lines.add("  " + (i + 1) + "  " + servers + choice.flags());
        }
        lines.add("");
        lines.add("Times are estimates of decoding alone; `muster plan --model` shows their terms.");
        report.linkNotes().forEach(note -> wrap("", note));
        shown.getFirst().memory().warnings().forEach(warning -> wrap("", "warning, for layout 1: " + warning));
    }

    private static List<String> row(int number, Choice choice) {
        return List.of(
                String.valueOf(number),
                choice.layout().toString(),
                String.format(Locale.ROOT, "%.1f GiB", AdviceReport.weightBytes(choice) / AdviceReport.GIB),
                String.format(Locale.ROOT, "%,d", AdviceReport.totalKvTokens(choice)),
                String.format(Locale.ROOT, "%,d", choice.step().batch()),
                String.format(Locale.ROOT, "%.1f", choice.step().millis()),
                String.format(Locale.ROOT, "%,.0f", choice.step().tokensPerSecond()),
                String.format(Locale.ROOT, "%.0f%%", 100 * AdviceReport.communicationShare(choice)));
    }

    private void addRejections() {
        if (advice.rejections().isEmpty()) {
            return;
        }
        lines.add("");
        lines.add(Phrases.count(advice.rejections().size(), "layout is", "layouts are")
                + " out; --json has each reason.");
        Map<Cause, List<Rejection>> byCause =
                advice.rejections().stream().collect(groupingBy(Rejection::cause, TreeMap::new, toList()));
        byCause.forEach((cause, rejections) -> {
            Rejection example = rejections.stream().min(USUAL_FIRST).orElseThrow();
            String which = switch (cause) {
                case MODEL -> " that no engine can run";
                case ENGINE -> " that " + advice.engine() + " cannot run";
                case MEMORY -> " without the memory";
            };
            wrap(
                    "  ",
                    rejections.size() + which + (rejections.size() == 1 ? ", " : ", such as ") + example.layout() + ": "
                            + example.reason());
        });
    }

    /** Adds a sentence in lines that fit the screen, of which the later ones hang. */
    private void wrap(String indent, String text) {
        StringBuilder line = new StringBuilder(indent);
        for (String word : text.split(" ", -1)) {
            if (line.length() + word.length() > WIDTH && !line.toString().isBlank()) {
                lines.add(line.toString().stripTrailing());
                line = new StringBuilder(indent + "  ");
            }
            line.append(word).append(' ');
        }
        lines.add(line.toString().stripTrailing());
    }
}
