package dev.muster.examples.jlama;

import dev.muster.Plan;
import dev.muster.mapping.Axis;
import dev.muster.model.Model;
import java.util.OptionalInt;

/** The models and layouts that Jlama computes correctly. It checks none of this itself, and gives wrong tokens beyond it. */
public final class JlamaLimits {
    private JlamaLimits() {}

    /** Returns the plan for so many ranks in so many pipeline stages, or refuses it with the reason. */
    public static Plan plan(Model model, int ranks, int stages) {
        require(
                ranks >= 1 && stages >= 1 && ranks % stages == 0,
                stages + " pp stages do not divide " + ranks + " ranks");
        int tp = ranks / stages;
        require(
                model.family().equals("llama") && model.quantization().isEmpty(),
                "the model must be a Llama that is not quantised");
        require(
                model.queryHeads() * model.headSize() == model.hiddenSize(),
                "Jlama takes the heads together to be as wide as the hidden state");
        require(
                model.layerCount() % stages == 0,
                "Jlama would drop layers, since pp " + stages + " does not divide " + model.layerCount());
        require(
                model.kvHeads() % tp == 0,
                "Jlama would split a head, since tp " + tp + " does not divide the " + model.kvHeads() + " KV heads");
        Plan plan = Plan.builder().worldSize(ranks).size(Axis.PP, stages).build();
        require(
                model.share(plan, 0).tensors().stream()
                        .noneMatch(tensor -> tensor.name().endsWith(".bias")),
                "Jlama would ignore the model's biases");
        return plan;
    }

    /** Returns the size to which vectors must be held, if AVX-512's would make Jlama read past the end of a head. */
    static OptionalInt vectorByteLimit(Model model) {
        int bytes = Integer.lowestOneBit(model.headSize()) * Float.BYTES;
        require(
                bytes >= 32,
                "Jlama reads whole vectors, so the size of a head must be a multiple of 8, but is " + model.headSize());
        return bytes < 64 ? OptionalInt.of(bytes) : OptionalInt.empty();
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
