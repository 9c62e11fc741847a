package dev.muster.cli.internal.advise;

import dev.muster.Plan;
import dev.muster.cli.internal.plan.Canvas;
import dev.muster.cli.internal.plan.Canvas.Style;
import dev.muster.model.ServingOptions;
import dev.muster.model.advice.Advice.Choice;
import dev.muster.model.advice.DecodeStep;
import java.text.NumberFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** A chart of latency against throughput, with a curve for each layout over the batches that it holds. */
final class SpeedChart {
    private static final int LEFT = 96;
    private static final int SPAN = Canvas.WIDTH - 2 * Canvas.MARGIN - LEFT;
    private static final int HEIGHT = 320;
    private static final double RADIUS = 9;
    private static final int POINTS = 16;
    private static final String GRID = "#dde2e7";

    /** Okabe and Ito's colours, which stay apart as thin lines and for the colour-blind. */
    private static final List<String> COLOURS =
            List.of("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000");

    /** An axis from zero, with a round step between its marks. */
    private record Scale(double step, int marks) {
        static Scale upTo(double largest) {
            double power = Math.pow(10, Math.floor(Math.log10(largest / 4)));
            double step = power * (largest / power > 20 ? 5 : largest / power > 8 ? 2 : 1);
            return new Scale(step, (int) (largest / step) + 1);
        }

        double share(double value) {
            return value / (step * marks);
        }
    }

    private final List<Choice> choices;
    private final List<List<DecodeStep>> curves;
    private final Scale throughput;
    private final Scale latency;

    SpeedChart(AdviceReport report) {
        choices = report.shown();
        curves = choices.stream().map(choice -> curve(report, choice)).toList();
        throughput = scale(DecodeStep::tokensPerSecond);
        latency = scale(DecodeStep::millis);
    }

    static String colour(int layout) {
        return COLOURS.get(layout % COLOURS.size());
    }

    void draw(Canvas canvas) {
        canvas.heading("Latency against throughput");
        canvas.note(
                "Milliseconds a step, from one sequence to a full KV cache. A numbered dot marks the ranked batch.");
        int bottom = canvas.strip(HEIGHT + 56) + HEIGHT + 12;
        NumberFormat numbers = NumberFormat.getNumberInstance(Locale.ROOT);
        for (int mark = 0; mark <= latency.marks(); mark++) {
            double y = bottom - (double) HEIGHT * mark / latency.marks();
            canvas.line(LEFT, y, LEFT + SPAN, y, GRID);
            canvas.text(LEFT - 8, y, Style.RIGHT_NOTE, numbers.format(mark * latency.step()) + " ms");
        }
        for (int mark = 0; mark <= throughput.marks(); mark++) {
            double x = LEFT + (double) SPAN * mark / throughput.marks();
            canvas.line(x, bottom, x, bottom - HEIGHT, GRID);
            canvas.text(x, bottom + 14, Style.CENTRED_NOTE, numbers.format(mark * throughput.step()));
        }
        canvas.text(LEFT + SPAN / 2.0, bottom + 34, Style.CENTRED_NOTE, "tokens a second, on all GPUs");
        for (int i = choices.size() - 1; i >= 0; i--) {
            drawCurve(canvas, bottom, i);
        }
        for (int i = choices.size() - 1; i >= 0; i--) {
            drawNumber(canvas, bottom, i);
        }
    }

    private void drawCurve(Canvas canvas, int bottom, int layout) {
        List<DecodeStep> curve = curves.get(layout);
        for (int i = 0; i < curve.size(); i++) {
            DecodeStep from = curve.get(Math.max(0, i - 1));
            DecodeStep to = curve.get(i);
            canvas.line(x(from), bottom - y(from), x(to), bottom - y(to), colour(layout));
            canvas.dot(x(to), bottom - y(to), 2, colour(layout));
        }
    }

    private void drawNumber(Canvas canvas, int bottom, int layout) {
        DecodeStep ranked = choices.get(layout).step();
        long covered = choices.subList(0, layout).stream()
                .map(Choice::step)
                .filter(better -> Math.hypot(x(better) - x(ranked), y(better) - y(ranked)) < RADIUS)
                .count();
        double x = x(ranked) - 2 * RADIUS * covered; // Layouts that tie stand side by side.
        canvas.dot(x, bottom - y(ranked), RADIUS, colour(layout));
        canvas.dot(x, bottom - y(ranked), RADIUS - 1.5, "#ffffff");
        canvas.text(x, bottom - y(ranked), Style.CENTRED, String.valueOf(layout + 1));
    }

    private double x(DecodeStep step) {
        return LEFT + SPAN * throughput.share(step.tokensPerSecond());
    }

    private double y(DecodeStep step) {
        return HEIGHT * latency.share(step.millis());
    }

    private Scale scale(ToDoubleFunction<DecodeStep> figure) {
        return Scale.upTo(
                curves.stream().flatMap(List::stream).mapToDouble(figure).max().orElseThrow());
    }

    /** Returns steps at batches that lie closer together where they are small, since the curve bends there. */
    private static List<DecodeStep> curve(AdviceReport report, Choice choice) {
        Plan plan = choice.layout().plan();
        ServingOptions.Builder options = report.options().toBuilder();
        long most = choice.maxBatch();
        return IntStream.rangeClosed(0, POINTS)
                .map(i -> (int) Math.max(1, most * i * i / (POINTS * POINTS)))
                .distinct()
                .mapToObj(batch -> DecodeStep.estimate(
                        report.model(), plan, options.batch(batch).build(), report.links()))
                .toList();
    }
}
