package dev.muster.cli.internal.advise;

import dev.muster.cli.internal.plan.Canvas;
import dev.muster.cli.internal.plan.Canvas.Style;
import dev.muster.model.RankMemory;
import dev.muster.model.advice.Advice.Choice;
import java.util.List;
import java.util.Locale;

/** Draws the memory of the best layouts, and their latency against their throughput. */
final class AdvicePicture {
    private static final int LEFT = 260;
    private static final int SPAN = Canvas.WIDTH - Canvas.MARGIN - LEFT;
    private static final int BAR = 22;
    private static final int KEY = 12;
    private static final List<String> PARTS = List.of("weights", "working memory", "KV cache");

    private AdvicePicture() {}

    static String draw(AdviceReport report) {
        Canvas canvas = new Canvas("Layouts of a model");
        canvas.heading(report.heading());
        canvas.note("Ranked by " + report.goalName() + ", with " + report.workload() + ". All figures are estimates.");
        drawMemory(canvas, report);
        new SpeedChart(report).draw(canvas);
        return canvas.toSvg();
    }

    private static void drawMemory(Canvas canvas, AdviceReport report) {
        canvas.heading("Memory of the tightest GPU, in GiB");
        double total = report.gpu().memoryBytes().orElseThrow();
        List<Choice> shown = report.shown();
        for (int i = 0; i < shown.size(); i++) {
            int top = canvas.strip(BAR + 6);
            canvas.dot(Canvas.MARGIN + 5, top + BAR / 2.0, 5, SpeedChart.colour(i));
            canvas.text(
                    Canvas.MARGIN + 16,
                    top + BAR / 2.0,
                    Style.LABEL,
                    (i + 1) + ". " + shown.get(i).layout());
            canvas.box(LEFT, top, SPAN, BAR, Canvas.PANEL);
            RankMemory rank = shown.get(i).memory().tightest();
            long[] parts = {
                rank.weightBytes(),
                rank.activationBytes() + rank.runtimeBytes(),
                rank.kvPoolBytes().orElseThrow()
            };
            double x = LEFT;
            for (int part = 0; part < parts.length; part++) {
                double width = parts[part] / total * SPAN;
                String label = String.format(Locale.ROOT, "%.1f", parts[part] / AdviceReport.GIB);
                canvas.labelledBox(x, top, Math.max(1, width - 1), BAR, Canvas.colour(part), label);
                x += width;
            }
        }
        int top = canvas.strip(BAR) + 4;
        for (int part = 0; part <= PARTS.size(); part++) {
            boolean rest = part == PARTS.size();
            double x = LEFT + part * SPAN / 4.0;
            canvas.box(x, top, KEY, KEY, rest ? Canvas.PANEL : Canvas.colour(part));
            canvas.text(x + KEY + 6, top + KEY / 2.0, Style.NOTE, rest ? "left free" : PARTS.get(part));
        }
    }
}
