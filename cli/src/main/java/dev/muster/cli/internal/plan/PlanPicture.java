package dev.muster.cli.internal.plan;

import static dev.muster.cli.internal.plan.Canvas.LEFT;
import static dev.muster.cli.internal.plan.Canvas.MARGIN;
import static dev.muster.cli.internal.plan.Canvas.SPAN;

import dev.muster.Plan;
import dev.muster.cli.internal.plan.Canvas.Style;
import dev.muster.partition.Division;
import dev.muster.partition.PartitionPlan;
import dev.muster.topology.GpuBudget;
import dev.muster.topology.PlannedProcess;
import dev.muster.topology.ProcessMap;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** Draws a plan as SVG, one part below the other. */
final class PlanPicture {
    private static final int MAX_BARS = 32;
    private static final int MAX_LISTED = 12;
    private static final int BAR = 22;
    private static final String OUT_OF_BOUNDS = "#b9c0c8";
    private static final String ALARM = "#cf222e";

    /** The share of a GPU above which it counts as overbooked, allowing for rounding. */
    private static final double OVERBOOKED = 1 + 1e-6;

    private final Canvas canvas = new Canvas("Deployment plan");

    private PlanPicture() {}

    /** Draws the plan of a model with this many layers, if that is known. */
    static String draw(Plan plan, OptionalInt modelLayers) {
        PlanPicture picture = new PlanPicture();
        plan.mapping().ifPresent(map -> {
            new MappingPicture(picture.canvas, map).draw();
            picture.drawPpStages(new PpStages(map, modelLayers));
        });
        plan.topology().ifPresent(map -> picture.drawTopology(map, Phrases.gpuMemory(plan)));
        plan.partitions().ifPresent(picture::drawPartitions);
        if (plan.mapping().isEmpty()
                && plan.topology().isEmpty()
                && plan.partitions().isEmpty()) {
            picture.canvas.heading("A world of one rank");
        }
        return picture.canvas.toSvg();
    }

    /** Draws each stage's layers where they lie in the model, so that the stages form a staircase. */
    private void drawPpStages(PpStages stages) {
        if (stages.count() == 1) {
            return;
        }
        if (!stages.hasLayers()) {
            canvas.note(Phrases.LAYERS_UNKNOWN);
            return;
        }
        long layers = stages.endLayer(stages.count() - 1);
        canvas.heading("Layers: " + layers + " in " + stages.count() + " pp stages");
        double layerWidth = (double) SPAN / layers;
        for (int stage = 0; stage < Math.min(stages.count(), MAX_BARS); stage++) {
            int top = canvas.strip(BAR + 4);
            canvas.text(MARGIN, top + BAR / 2.0, Style.LABEL, "pp stage " + stage + ": " + stages.layers(stage));
            canvas.box(LEFT, top, SPAN, BAR, Canvas.PANEL);
            long held = stages.endLayer(stage) - stages.firstLayer(stage);
            canvas.labelledBox(
                    LEFT + stages.firstLayer(stage) * layerWidth,
                    top,
                    held * layerWidth,
                    BAR,
                    Canvas.colour(stage),
                    Phrases.count(held, "layer", "layers"));
        }
        noteHidden(stages.count(), "pp stages");
    }

    private void drawTopology(ProcessMap map, OptionalLong gpuMemory) {
        canvas.heading(Phrases.heading(map));
        List<PlannedProcess> onCpu = map.processes().stream()
                .filter(process -> process.gpuId().isEmpty())
                .toList();
        if (!onCpu.isEmpty()) {
            canvas.text(MARGIN, canvas.strip(0) + 10, Style.LABEL, "CPU");
            list(onCpu);
        }
        map.gpus().stream().limit(MAX_BARS).forEach(gpu -> drawGpu(map, gpu, gpuMemory));
        if (!map.gpus().isEmpty()) {
            canvas.note(
                    "A bar is one GPU's memory" + (map.memoryLimit() < 1 ? "; its dark end is above the limit." : "."));
        }
        noteHidden(map.gpus().size(), "GPUs");
    }

    private void drawGpu(ProcessMap map, GpuBudget gpu, OptionalLong gpuMemory) {
        int top = canvas.strip(BAR + 4);
        canvas.text(
                MARGIN,
                top + BAR / 2.0,
                Style.LABEL,
                "GPU " + gpu.gpuId() + ": " + Phrases.budget(map, gpu, gpuMemory));
        canvas.box(LEFT, top, SPAN, BAR, Canvas.PANEL);
        if (map.memoryLimit() < 1) {
            canvas.box(LEFT + map.memoryLimit() * SPAN, top, (1 - map.memoryLimit()) * SPAN, BAR, OUT_OF_BOUNDS);
        }
        List<PlannedProcess> tenants = gpu.ranks().stream().map(map::process).toList();
        // An overbooked GPU is squeezed into its bar, and a line marks the end of its memory.
        double booked = share(gpu.memoryFraction(), gpu.memoryBytes(), gpuMemory);
        double span = booked > OVERBOOKED ? SPAN / booked : SPAN;
        double x = LEFT;
        for (int i = 0; i < tenants.size(); i++) {
            PlannedProcess tenant = tenants.get(i);
            double share = share(
                    tenant.memoryFraction().orElse(0), tenant.memoryBytes().orElse(0), gpuMemory);
            if (share > 0) {
                canvas.labelledBox(x, top, share * span, BAR, Canvas.colour(i), Phrases.budget(tenant));
                x += share * span;
            }
        }
        if (booked > OVERBOOKED) {
            canvas.box(LEFT + span - 1, top - 2, 3, BAR + 4, ALARM);
            canvas.text(LEFT + span, canvas.strip(14) + 6, Style.CENTRED_NOTE, "end of memory");
        }
        list(tenants);
    }

    /** Returns a budget as a share of the GPU. Bytes count only if the GPU's memory is known. */
    private static double share(double fraction, long bytes, OptionalLong gpuMemory) {
        return gpuMemory.isPresent() ? fraction + (double) bytes / gpuMemory.getAsLong() : fraction;
    }

    private void list(List<PlannedProcess> processes) {
        for (int i = 0; i < Math.min(processes.size(), MAX_LISTED); i++) {
            PlannedProcess process = processes.get(i);
            int top = canvas.strip(18);
            canvas.box(LEFT, top + 4, 11, 11, process.gpuId().isPresent() ? Canvas.colour(i) : OUT_OF_BOUNDS);
            canvas.text(LEFT + 18, top + 10, Style.LABEL, Phrases.cut(process.name(), 32));
            canvas.text(
                    LEFT + 270, top + 10, Style.NOTE, Phrases.fitting(process.stages(), Function.identity(), ", ", 52));
        }
        if (processes.size() > MAX_LISTED) {
            canvas.text(LEFT + 18, canvas.strip(18) + 10, Style.NOTE, "+" + (processes.size() - MAX_LISTED) + " more");
        }
        canvas.strip(10);
    }

    private void drawPartitions(PartitionPlan plan) {
        canvas.heading(Phrases.heading(plan));
        double smWidth = (double) SPAN / plan.gpu().smCount();
        for (int index = 0; index < Math.min(plan.divisions().size(), MAX_BARS); index++) {
            Division division = plan.divisions().get(index);
            int top = canvas.strip(BAR + 4);
            canvas.text(MARGIN, top + BAR / 2.0, Style.LABEL, index + ": " + Phrases.whenChosen(plan, index));
            canvas.box(LEFT, top, SPAN, BAR, Canvas.PANEL);
            drawShare(LEFT, top, division.prefillSms(), smWidth, "prefill", Canvas.colour(0));
            drawShare(
                    LEFT + SPAN - division.decodeSms() * smWidth,
                    top,
                    division.decodeSms(),
                    smWidth,
                    "decode",
                    Canvas.colour(1));
        }
        noteHidden(plan.divisions().size(), "groups");
    }

    private void drawShare(double x, int top, int sms, double smWidth, String side, String colour) {
        if (sms > 0) {
            String label = side + " " + sms;
            double width = sms * smWidth;
            canvas.labelledBox(x, top, width, BAR, colour, Canvas.fits(label, width) ? label : String.valueOf(sms));
        }
    }

    private void noteHidden(int count, String things) {
        if (count > MAX_BARS) {
            canvas.note("The first " + MAX_BARS + " of " + count + " " + things + " are shown.");
        }
    }
}
