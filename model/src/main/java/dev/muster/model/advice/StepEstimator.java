package dev.muster.model.advice;

import dev.muster.Plan;
import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.MemoryEstimate;
import dev.muster.model.Model;
import dev.muster.model.ModelPart;
import dev.muster.model.Range;
import dev.muster.model.RankMemory;
import dev.muster.model.ServingOptions;
import dev.muster.model.advice.DecodeStep.Term;
import dev.muster.partition.Gpu;
import java.util.EnumMap;
import java.util.Map;

/** Adds up a decode step of one layout over its pp stages. */
final class StepEstimator {
    /**
     * The fixed cost of a layer. It is about ten kernels, and the smallest matrix product or attention takes 4 to 11 us
     * on an H100.
     */
    private static final double LAYER_MICROS = 40;

    /** What routing, sorting and combining add to a layer with experts, going by one token on the same GPU. */
    private static final double ROUTING_MICROS = 40;

    /**
     * The assumed share of the time in which a full pipeline's slowest stage is busy. Microbatches differ in length, so
     * it is idle at times.
     */
    private static final double PIPELINE_EFFICIENCY = 0.8;

    private final Model model;
    private final RankMap map;
    private final MemoryEstimate memory;
    private final int context;
    private final Gpu gpu;
    private final Links links;
    private final Roofline roofline;

    StepEstimator(Model model, Plan plan, MemoryEstimate memory, ServingOptions options, Links links) {
        this.model = model;
        this.memory = memory;
        this.links = links;
        map = plan.mapping().orElseGet(() -> RankMap.builder(1).build());
        context = DecodeStep.context(model, options);
        gpu = options.gpu()
                .or(plan::gpu)
                .orElseThrow(() -> new IllegalArgumentException("the time of a step depends on the GPU; name one"));
        roofline = new Roofline(gpu, memory.dtype(), memory.computesInFp8());
    }

    DecodeStep estimate(int batch) {
        Microbatch tokens = Microbatch.of(map, batch);
        StepCollectives collectives = new StepCollectives(model, map, memory, gpu, links, tokens);
        Map<Term, Double> terms = new EnumMap<>(Term.class);
        double path = 0;
        double slowest = 0;
        for (RankMemory stage : memory.stages()) {
            Range layers = stage.share().layers();
            int index = map.index(Axis.PP, stage.rank());
            int expertLayers = 0;
            for (int layer = layers.start(); layer < layers.end(); layer++) {
                expertLayers += model.hasExperts(layer) ? 1 : 0;
            }
            double time = add(terms, Term.WEIGHTS, weights(stage, tokens))
                    + add(terms, Term.EXPERTS, expertLayers == 0 ? 0 : experts(stage, tokens.expertTokens()))
                    + add(terms, Term.ATTENTION, attention(stage, tokens.attentionTokens()))
                    + add(terms, Term.KERNELS, layers.size() * LAYER_MICROS + expertLayers * ROUTING_MICROS)
                    + add(terms, Term.COMMUNICATION, collectives.addStage(index, layers.size(), expertLayers));
            path += time;
            slowest = Math.max(slowest, time);
        }
        // A token passes every stage in turn, and cannot come round again before the slowest has served all others.
        double round = tokens.inFlight() == 1 ? 0 : tokens.inFlight() * slowest / PIPELINE_EFFICIENCY;
        terms.put(Term.PIPELINE_WAIT, Math.max(0, round - path));
        return new DecodeStep(batch, context, NodeSizes.of(map, gpu), terms, collectives.list());
    }

    private static double add(Map<Term, Double> terms, Term term, double micros) {
        terms.merge(term, micros, Double::sum);
        return micros;
    }

    private double weights(RankMemory stage, Microbatch tokens) {
        return weights(stage, ModelPart.ATTENTION, tokens.attentionTokens())
                + weights(stage, ModelPart.DENSE, tokens.denseTokens())
                + weights(stage, ModelPart.HEAD, tokens.attentionTokens());
    }

    private double weights(RankMemory stage, ModelPart part, int tokens) {
        return roofline.weightMicros((double) stage.weightBytes(part), (double) stage.parameters(part) * tokens);
    }

    private double attention(RankMemory stage, int sequences) {
        return roofline.attentionMicros(
                (double) sequences * stage.sequenceBytes(context), (double) sequences * stage.attentionFlops(context));
    }

    /**
     * Returns the time of a stage's experts. Tokens choose experts at random, and a layer takes as long as the rank
     * whose experts they choose most.
     */
    private double experts(RankMemory stage, int tokens) {
        int held = stage.share().experts().size();
        double chance = (double) model.expertsPerToken() / model.expertCount();
        double used = busiest(held, 1 - Math.pow(1 - chance, tokens));
        double routed = busiest((double) held * tokens, chance);
        return roofline.weightMicros(
                stage.weightBytes(ModelPart.EXPERTS) * used / held,
                stage.parameters(ModelPart.EXPERTS) * routed / held);
    }

    /** Returns about the largest of the ep ranks' counts, each binomial with these trials and this chance. */
    private double busiest(double trials, double chance) {
        double mean = trials * chance;
        double excess = Math.sqrt(2 * mean * (1 - chance) * Math.log(map.size(Axis.MOE_EP)));
        return Math.clamp(mean + excess, 1, trials);
    }
}
