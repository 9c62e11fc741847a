package dev.muster.model.advice;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.Plan;
import dev.muster.mapping.Axis;
import dev.muster.model.Engine;
import dev.muster.model.MemoryEstimate;
import dev.muster.model.Model;
import dev.muster.model.Precision;
import dev.muster.model.RankMemory;
import dev.muster.model.ServingOptions;
import dev.muster.model.advice.Advice.Cause;
import dev.muster.model.advice.Advice.Choice;
import dev.muster.model.advice.Advice.Rejection;
import dev.muster.model.advice.Advisor.Goal;
import dev.muster.model.advice.EngineDialect.Server;
import dev.muster.model.advice.Layout.Degrees;
import dev.muster.model.internal.family.LayoutCheck;
import dev.muster.model.internal.memory.EngineLayouts;
import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;

/** Lists the layouts on one number of GPUs, and judges each. Not safe for concurrent use. */
final class LayoutSearch {
    /** The most sequences given to one tp group: vLLM's default limit on large GPUs. */
    private static final int MAX_SEQUENCES = 1024;

    private static final int MAX_BATCH = 1 << 20;
    private static final int USUAL_TP = 8;
    private static final String ATTENTION_TP = LayoutCheck.key(Axis.ATTENTION_TP);
    private static final String EXPERT_TP = LayoutCheck.key(Axis.MOE_TP);

    private final Model model;
    private final ServingOptions given;
    private final ServingOptions options;
    private final int context;
    private final Engine engine;
    private final EngineDialect dialect;
    private final boolean checkpointCachesInFp8;
    private final Links links;
    private final Goal goal;
    private final int gpus;
    private final int gpusPerNode;
    private final List<Choice> choices = new ArrayList<>();
    private final List<Rejection> rejections = new ArrayList<>();

    LayoutSearch(Model model, ServingOptions given, Links links, Goal goal, int gpus, int gpusPerNode) {
        this.model = model;
        this.given = given;
        this.links = links;
        this.goal = goal;
        this.gpus = gpus;
        this.gpusPerNode = gpusPerNode;
        context = DecodeStep.context(model, given);
        options = given.toBuilder().context(context).build();
        engine = given.engine().orElseThrow();
        dialect = EngineDialect.of(engine);
        Plan single = Plan.builder().worldSize(1).build();
        checkpointCachesInFp8 =
                model.memory(single, ServingOptions.builder().build()).kvDtype() == Precision.FP8;
    }

    /** Returns the GPUs that the weights and the batch would fill if nothing were held twice. */
    static double leastGpus(Model model, ServingOptions options) {
        RankMemory whole =
                model.memory(Plan.builder().worldSize(1).build(), options).rank(0);
        double sequences = options.batch().orElse(1);
        double bytes = whole.weightBytes() + sequences * whole.sequenceBytes(DecodeStep.context(model, options));
        return bytes / options.gpu().orElseThrow().memoryBytes().orElseThrow() / options.memoryFraction();
    }

    /** Judges layouts until so many work, or none is left. */
    LayoutSearch run(int wanted) {
        Set<Integer> refusedTp = new HashSet<>();
        for (Degrees degrees : attentionLayouts()) {
            if (choices.size() >= wanted) {
                break;
            }
            if (refusedTp.contains(degrees.tp())) {
                continue;
            }
            Set<String> faults = judgeWithDcp(degrees);
            if (faults.contains(ATTENTION_TP)) {
                refusedTp.add(degrees.tp()); // Nothing mends this, so one layout stands for all that have it.
            } else if (model.expertCount() > 0 && degrees.stageGpus() > 1) {
                judgeWithEp(degrees, faults);
            }
        }
        return this;
    }

    List<Choice> choices() {
        return choices;
    }

    List<Rejection> rejections() {
        return rejections;
    }

    /** Returns each way to divide the GPUs by pp, tp, attention dp and copies, as yet without ep or dcp. */
    private List<Degrees> attentionLayouts() {
        List<Degrees> layouts = new ArrayList<>();
        for (int pp : divisors(gpus, model.layerCount())) {
            for (int tp : divisors(gpus / pp, gpus)) {
                // Attention dp exists to keep tp narrow, so it is not joined with a tp that is wider than usual.
                boolean sharesExperts = model.expertCount() > 0 && tp <= Math.max(USUAL_TP, gpusPerNode);
                for (int dp : divisors(gpus / pp / tp, sharesExperts ? gpus : 1)) {
                    // One layout without attention dp is enough to show that a size does not suit the nodes.
                    if (dp == 1 || fillsNodesEvenly(tp * pp * dp)) {
                        layouts.add(new Degrees(tp, pp, dp, 1, 1, gpus / pp / tp / dp));
                    }
                }
            }
        }
        return layouts;
    }

    /** Judges the layout with whole experts, and with the least ep that mends a fault in cutting them. */
    private void judgeWithEp(Degrees degrees, Set<String> faultsWithoutEp) {
        Set<String> faults = faultsWithoutEp;
        for (int ep : divisors(degrees.stageGpus(), degrees.stageGpus() - 1)) {
            if (ep > 1 && EngineLayouts.mixesEpAndTp(engine) && faults.equals(Set.of(EXPERT_TP))) {
                faults = judgeWithDcp(degrees.withEp(ep));
            }
        }
        judgeWithDcp(degrees.withEp(degrees.stageGpus()));
    }

    /** Judges the layout and, if the engine could run it, its forms with dcp among the GPUs that hold one KV head. */
    private Set<String> judgeWithDcp(Degrees degrees) {
        Set<String> faults = judge(degrees);
        for (int dcp : divisors(degrees.tp() / model.kvHeads(), degrees.tp())) {
            if (dcp > 1 && faults.isEmpty()) {
                judge(degrees.withDcp(dcp));
            }
        }
        return faults;
    }

    /** Records the layout as a choice or a rejection, and returns the keys at fault; a lack of memory has none. */
    private Set<String> judge(Degrees degrees) {
        Layout layout = new Layout(degrees, gpusPerNode, dialect.denseTp(degrees), ppLayers(degrees.pp()));
        Plan plan = layout.plan();
        List<Problem> problems = model.refusals(plan, engine);
        if (!problems.isEmpty()) {
            String reason = problems.stream().map(Problem::message).collect(joining(". Also, "));
            rejections.add(new Rejection(layout, isDivisible(plan) ? Cause.ENGINE : Cause.MODEL, reason));
            return problems.stream().map(Problem::key).collect(toSet());
        }
        if (!fillsNodesEvenly(degrees.copyGpus())) {
            String reason = "copies of " + degrees.copyGpus() + " GPUs would lie unevenly on nodes of " + gpusPerNode;
            rejections.add(new Rejection(layout, Cause.ENGINE, reason));
            return Set.of("cluster");
        }
        MemoryEstimate memory = model.memory(plan, options);
        memory.shortfall()
                .ifPresentOrElse(
                        reason -> rejections.add(new Rejection(layout, Cause.MEMORY, reason)),
                        () -> choices.add(estimate(layout, plan, memory)));
        return Set.of();
    }

    private boolean isDivisible(Plan plan) {
        try {
            model.check(plan);
            return true;
        } catch (PlanException _) {
            return false;
        }
    }

    private boolean fillsNodesEvenly(int copyGpus) {
        return copyGpus % gpusPerNode == 0 || gpusPerNode % copyGpus == 0;
    }

    private Choice estimate(Layout layout, Plan plan, MemoryEstimate asGiven) {
        int groups = layout.attentionDp() * layout.copies();
        int limit = Math.min(MAX_SEQUENCES, MAX_BATCH / groups);
        // More sequences may need more working memory, so the room is measured again with as many as seem to fit.
        int room = Math.min(limit, room(asGiven, context));
        MemoryEstimate full =
                model.memory(plan, options.toBuilder().batch(room * groups).build());
        int maxBatch = Math.clamp(room(full, context), 1, room) * groups;

        boolean fills = options.batch().isEmpty() && goal == Goal.THROUGHPUT;
        int batch = fills ? maxBatch : options.batch().orElse(1);
        MemoryEstimate memory = fills ? full : asGiven;
        DecodeStep step = new StepEstimator(model, plan, memory, options, links).estimate(batch);
        int copies = dialect.copiesPerServer(layout, model.expertCount() > 0);
        boolean routesAcrossNodes = layout.degrees().stageGpus() > gpusPerNode
                && step.collectives().stream().anyMatch(call -> call.kind() == CollectiveKind.ALLTOALL);
        Server server = new Server(
                layout,
                copies,
                Math.ceilDiv(batch, groups),
                routesAcrossNodes,
                contextLimit(memory),
                checkpointCachesInFp8,
                memory,
                given);
        return new Choice(
                layout,
                memory,
                step,
                Math.max(batch, maxBatch),
                layout.copies() / copies,
                dialect.flags(server).toString());
    }

    /**
     * Returns the context limit at which the engine starts. It refuses to unless one sequence of that length fits, so
     * the limit is halved until it does.
     */
    private OptionalInt contextLimit(MemoryEstimate memory) {
        if (given.context().isPresent() || starts(memory, model.maxPositions())) {
            return given.context();
        }
        int tokens = Integer.highestOneBit(model.maxPositions());
        while (tokens > context && !starts(memory, tokens)) {
            tokens /= 2;
        }
        return OptionalInt.of(Math.max(tokens, context));
    }

    private static boolean starts(MemoryEstimate memory, int tokens) {
        return memory.stages().stream()
                .allMatch(stage -> stage.kvPoolBytes().orElseThrow() >= stage.startupBytes(tokens));
    }

    /** Returns how many sequences of this length each tp group holds. */
    private static int room(MemoryEstimate memory, int tokens) {
        long room = Integer.MAX_VALUE;
        for (RankMemory stage : memory.stages()) {
            room = Math.min(room, stage.kvPoolBytes().orElseThrow() / stage.sequenceBytes(tokens));
        }
        return (int) Math.max(0, room);
    }

    /** Returns the layers that the engine gives each stage, or nothing if they divide evenly. */
    private List<Integer> ppLayers(int stages) {
        int layers = model.layerCount();
        return layers % stages == 0 ? List.of() : EngineLayouts.layerCounts(engine, layers, stages);
    }

    private static List<Integer> divisors(int number, int most) {
        List<Integer> divisors = new ArrayList<>();
        for (int divisor = 1; divisor <= Math.min(number, most); divisor++) {
            if (number % divisor == 0) {
                divisors.add(divisor);
            }
        }
        return divisors;
    }
}
