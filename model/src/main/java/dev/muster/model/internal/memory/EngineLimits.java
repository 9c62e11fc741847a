package dev.muster.model.internal.memory;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.Engine;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.Dimension;
import dev.muster.model.internal.family.LayoutCheck;
import dev.muster.model.internal.family.Split;
import dev.muster.model.internal.memory.WeightFormat.Kind;
import dev.muster.model.internal.memory.WeightSizes.Stored;
import dev.muster.provider.PlanException.Problem;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The layouts of one model that could run, but that one engine refuses. Immutable. */
public final class EngineLimits {
    /**
     * The rule that every rank's slice of something is equally long, and a multiple of {@code block}.
     *
     * @param blockName what a block is called, if it is longer than 1
     */
    private record EvenSlices(Dimension side, int block, String blockName) {
        boolean allows(int ranks) {
            int parts = parts(ranks);
            return parts == 1 || (side.units() % parts == 0 && side.size() / parts % block == 0);
        }

        String describe(int ranks) {
            int parts = parts(ranks);
            if (side.units() % parts != 0) {
                return "does not divide the " + side.units() + " "
                        + side.split().noun()
                        + (side.split() == Split.VOCABULARY
                                ? " (padded to a multiple of " + VOCABULARY_TILE + ")"
                                : "");
            }
            return "cuts the " + side.split().noun() + " into slices of " + side.size() + "/" + parts + " = "
                    + side.size() / parts + ", no multiple of the " + block + "-wide " + blockName;
        }

        private int parts(int ranks) {
            return side.split() == Split.KV_HEADS ? Math.min(ranks, side.units()) : ranks;
        }
    }

    private static final int VOCABULARY_TILE = 64;

    /** The size down to which engines halve the groups of experts' integer weights, to fit a slice. */
    private static final int SMALLEST_EXPERT_GROUP = 32;

    private final Architecture model;
    private final Engine engine;
    private final Set<EvenSlices> rules = new LinkedHashSet<>();

    /** Collects an engine's rules for these weights. */
    public EngineLimits(WeightSizes weights, Engine engine) {
        this.model = weights.architecture();
        this.engine = engine;
        boolean padsExperts = weights.formats().contains(WeightFormat.MXFP4);
        for (Dimension side : model.divided()) {
            switch (side.split()) {
                case VOCABULARY ->
                    requireEven(new Dimension(
                            Split.VOCABULARY, Math.ceilDiv(side.units(), VOCABULARY_TILE) * VOCABULARY_TILE, 1));
                case EXPERTS -> {
                    if (engine != Engine.VLLM) {
                        requireEven(side);
                    }
                }
                case EXPERT_COLUMNS -> {
                    if (!padsExperts) {
                        requireEven(side);
                    }
                }
                default -> requireEven(side);
            }
        }
        for (Stored stored : weights.quantized()) {
            WeightFormat format = stored.format().orElseThrow();
            requireBlocks(stored.tensor().rows(), format.blockRows(), format);
            requireBlocks(stored.tensor().columns(), format.blockColumns(), format);
        }
    }

    /** Returns a problem for each axis that the engine refuses, in a layout that {@link LayoutCheck} accepts. */
    public List<Problem> refusals(RankMap map) {
        List<Problem> problems = new ArrayList<>();
        for (Axis axis : Axis.values()) {
            int size = map.size(axis);
            broken(axis, size)
                    .ifPresent(rule -> problems.add(new Problem(
                            LayoutCheck.key(axis),
                            LayoutCheck.setting(map, axis) + " " + rule.describe(size) + "; " + remedy(map, axis))));
        }
        if (engine == Engine.VLLM) {
            LayoutCheck.dcpBeyondReplicas(model, map)
                    .ifPresent(message -> problems.add(new Problem(LayoutCheck.key(Axis.ATTENTION_DCP), message)));
        }
        for (Problem problem : EngineLayouts.refusals(model, map, engine)) {
            if (problems.stream().noneMatch(earlier -> earlier.key().equals(problem.key()))) {
                problems.add(problem);
            }
        }
        return problems;
    }

    private void requireEven(Dimension side) {
        rules.add(new EvenSlices(side, 1, ""));
    }

    private void requireBlocks(Dimension side, int block, WeightFormat format) {
        boolean expert = side.split() == Split.EXPERT_COLUMNS;
        // TokenSpeed's loader has no such check for experts, and MXFP4 slices are padded.
        boolean unchecked = format.kind() == Kind.MXFP4 || (expert && engine == Engine.TOKENSPEED);
        if (side.split() == Split.NONE || block == 1 || block == WeightFormat.ALL || unchecked) {
            return;
        }
        if (format.blockRows() > 1) {
            rules.add(new EvenSlices(side, block, format.kind() == Kind.FP8 ? "FP8 block" : "quantisation block"));
        } else {
            rules.add(new EvenSlices(
                    side, expert ? Math.min(block, SMALLEST_EXPERT_GROUP) : block, "quantisation group"));
        }
    }

    private Optional<EvenSlices> broken(Axis axis, int size) {
        for (EvenSlices rule : rules) {
            if (rule.side().split().axis() == axis && !rule.allows(size)) {
                return Optional.of(rule);
            }
        }
        return Optional.empty();
    }

    private String remedy(RankMap map, Axis axis) {
        List<Integer> sizes = LayoutCheck.divisors(
                LayoutCheck.ranksToDivide(map, axis),
                size -> LayoutCheck.allows(model, axis, size)
                        && broken(axis, size).isEmpty());
        String remedy = axis.keyInLayer() + " can be " + LayoutCheck.choices(sizes);
        int holders = map.size(Axis.MOE_TP_EP);
        if (axis == Axis.MOE_TP
                && LayoutCheck.allows(model, Axis.MOE_EP, holders)
                && model.units(Split.EXPERTS) % holders == 0) {
            return remedy + ", and moe: {tp: 1, ep: " + holders + "} keeps each expert whole";
        }
        return remedy + (axis == Axis.VISION_TP ? "" : ", with dp or pp taking the other ranks");
    }
}
