package dev.muster.cli.internal.advise;

import dev.muster.cli.internal.plan.LinkOptions;
import dev.muster.cli.internal.plan.Phrases;
import dev.muster.model.Model;
import dev.muster.model.RankMemory;
import dev.muster.model.ServingOptions;
import dev.muster.model.advice.Advice;
import dev.muster.model.advice.Advice.Choice;
import dev.muster.model.advice.Advisor.Goal;
import dev.muster.model.advice.DecodeStep;
import dev.muster.model.advice.Link;
import dev.muster.model.advice.Links;
import dev.muster.partition.Gpu;
import java.util.List;
import java.util.Locale;

/** The request to {@code muster advise} and its result, with the figures and wording that the text, JSON and picture share. */
record AdviceReport(
        Model model,
        ServingOptions options,
        LinkOptions linkOptions,
        Links links,
        int gpus,
        Goal goal,
        int top,
        Advice advice) {
    static final double GIB = 1L << 30;

    Gpu gpu() {
        return options.gpu().orElseThrow();
    }

    Link network() {
        return links.network(gpu());
    }

    List<Choice> shown() {
        return advice.choices().stream().limit(top).toList();
    }

    String heading() {
        int nodes = gpus / advice.gpusPerNode();
        return String.format(
                Locale.ROOT,
                "%s, %.1fB parameters, on %d x %s (%.1f GiB)%s, for %s",
                model.family(),
                model.parameters() / 1e9,
                gpus,
                gpu().model().orElse("GPU"),
                gpu().memoryBytes().orElseThrow() / GIB,
                nodes == 1 ? "" : " in " + nodes + " nodes of " + advice.gpusPerNode(),
                advice.engine());
    }

    String workload() {
        String batch = options.batch().isEmpty() && goal == Goal.THROUGHPUT
                ? "as many sequences as fit, each"
                : Phrases.count(options.batch().orElse(1), "sequence", "sequences");
        return String.format(Locale.ROOT, "%s of %,d tokens", batch, advice.context());
    }

    String goalName() {
        return goal.name().toLowerCase(Locale.ROOT);
    }

    List<String> linkNotes() {
        List<Choice> choices = advice.choices();
        return choices.isEmpty()
                ? List.of()
                : linkOptions.notes(
                        network(), choices.stream().map(Choice::step).toList());
    }

    String nothingFits() {
        String more = advice.gpusNeeded().isPresent()
                ? "the model would fit on " + advice.gpusNeeded().getAsInt() + " GPUs"
                : "nor would one on more, up to 4096 GPUs; lower --batch or --context, or choose a larger GPU";
        return "no layout works on " + Phrases.count(gpus, "GPU", "GPUs") + "; " + more;
    }

    /** Returns the weights of the rank that holds the most. */
    static long weightBytes(Choice choice) {
        return choice.memory().stages().stream()
                .mapToLong(RankMemory::weightBytes)
                .max()
                .orElseThrow();
    }

    /** Returns the tokens that all the GPUs' KV caches hold together. */
    static long totalKvTokens(Choice choice) {
        return choice.memory().kvTokens().orElse(0)
                * choice.layout().attentionDp()
                * choice.layout().copies();
    }

    static double communicationShare(Choice choice) {
        return choice.step().millis(DecodeStep.Term.COMMUNICATION)
                / choice.step().millis();
    }
}
