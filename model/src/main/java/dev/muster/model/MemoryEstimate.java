package dev.muster.model;

import static dev.muster.model.internal.memory.ByteSizes.gib;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.LayoutCheck;
import dev.muster.model.internal.memory.CacheSizes;
import dev.muster.model.internal.memory.EngineLayouts;
import dev.muster.model.internal.memory.LoadBuffers;
import dev.muster.model.internal.memory.UsualContext;
import dev.muster.model.internal.memory.WeightSizes;
import dev.muster.model.internal.memory.WorkingMemory;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The estimated memory of a model in one layout. Making one costs the same for any number of ranks. Immutable.
 *
 * {@snippet :
 * ServingOptions options = ServingOptions.builder().gpu(Gpu.named("h100").orElseThrow()).build();
 * long tokens = model.memory(plan, options).kvTokens().orElseThrow();
 * }
 */
public final class MemoryEstimate {
    private final Model model;
    private final Architecture architecture;
    private final WeightSizes weights;
    private final RankMap map;
    private final ServingOptions options;
    private final Precision dtype;
    private final Precision kvDtype;

    /** The sequences that each attention dp replica decodes at once. */
    private final int sequences;

    private final List<RankMemory> stages;

    MemoryEstimate(Model model, RankMap map, ServingOptions options) {
        this.model = model;
        this.map = map;
        this.options = options;
        architecture = model.architecture();
        boolean fp8 = options.dtype().equals(Optional.of(Precision.FP8));
        weights = fp8 ? model.fp8Weights() : model.weights();
        dtype = options.dtype().filter(_ -> !fp8).orElseGet(model::dtype);
        kvDtype = options.kvDtype().orElseGet(() -> model.asksForFp8Cache() ? Precision.FP8 : dtype);
        sequences = Math.ceilDiv(options.batch().orElse(1), map.size(Axis.ATTENTION_DP));
        stages = map.group(Axis.PP, 0).stream().map(this::rank).toList();
    }

    /**
     * Returns the memory of one rank.
     *
     * @throws IllegalArgumentException if the rank is outside the plan's world
     */
    public RankMemory rank(int rank) {
        Share share = new Share(architecture, map, rank);
        Range layers = share.layers();
        Engine engine = options.engine().orElse(Engine.VLLM);
        return new RankMemory(
                rank,
                share,
                weights.onRank(map, rank, layers, dtype),
                options.gpu().isEmpty()
                        ? 0
                        : LoadBuffers.bytes(architecture, model.rope(), model.maxPositions(), dtype, engine),
                new CacheSizes(
                        architecture.layers().subList(layers.start(), layers.end()),
                        model.queryHeads(),
                        map,
                        rank,
                        dtype,
                        kvDtype),
                options.gpu().map(gpu -> new WorkingMemory(weights, map, rank, layers, gpu, dtype, sequences)),
                options,
                sequences);
    }

    /** Returns the first rank of each pp stage. Where a split is uneven, it holds the most of its stage. */
    public List<RankMemory> stages() {
        return stages;
    }

    /** Returns the one of {@link #stages()} with room for the fewest sequences, or without a GPU the most weights. */
    public RankMemory tightest() {
        if (options.gpu().isEmpty()) {
            return stages.stream()
                    .max(Comparator.comparingLong(RankMemory::weightBytes))
                    .orElseThrow();
        }
        return tightest(context());
    }

    /** Returns the {@linkplain RankMemory#kvTokens() tokens} that each attention dp replica holds: its stages' least. */
    public OptionalLong kvTokens() {
        return stages.stream().flatMapToLong(stage -> stage.kvTokens().stream()).min();
    }

    /** Returns the type of the activations and of the unquantised weights. */
    public Precision dtype() {
        return dtype;
    }

    /** Returns the type of the KV cache. */
    public Precision kvDtype() {
        return kvDtype;
    }

    /** Returns whether the linear layers multiply in FP8, on a GPU that can. */
    public boolean computesInFp8() {
        return weights.computesInFp8();
    }

    /**
     * Returns why the layout does not fit the GPU, with the arithmetic. It is empty if there is room for the weights,
     * the working memory and the options' batch at their context, or if no GPU is given. A batch that is not
     * given counts as 1. So does a context, unless a batch is given: then it is 4,096 or the model's limit.
     */
    public Optional<String> shortfall() {
        if (options.gpu().isEmpty()) {
            return Optional.empty();
        }
        int context = context();
        RankMemory rank = tightest(context);
        if (room(rank, context) >= sequences) {
            return cannotStart(context).map(why -> "the model does not fit in memory: " + why);
        }
        String need = pool(rank) <= 0
                ? ""
                : ", but " + (sequences == 1 ? "a sequence" : sequences + " sequences") + " of " + context
                        + (context == 1 ? " token" : " tokens") + (sequences == 1 ? " needs " : " need ")
                        + gib((long) ((double) sequences * rank.sequenceBytes(context)))
                        + (options.context().isEmpty() && context > 1 ? "; give the context if it is shorter" : "");
        return Optional.of("the model does not fit in memory: " + balance(rank) + need);
    }

    /** Returns what is allowed but probably not meant, or may yet fail, one line each. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>(model.caveats());
        if (architecture.experts().isEmpty() && map.size(Axis.MOE_EP) > 1 && !map.isInferred(Axis.MOE_EP)) {
            warnings.add(LayoutCheck.setting(map, Axis.MOE_EP) + " has no effect: the model has no experts");
        }
        // vLLM refuses such a dcp; with another engine it only wastes time.
        if (options.engine().filter(engine -> engine != Engine.VLLM).isPresent()) {
            LayoutCheck.dcpBeyondReplicas(architecture, map).ifPresent(warnings::add);
        }
        if (options.context().orElse(1) > longestContext()) {
            warnings.add("a context of " + options.context().orElseThrow() + " tokens is beyond the " + longestContext()
                    + " that the model's configuration allows");
        }
        options.engine().ifPresent(engine -> addLayerSplitWarning(engine, warnings));
        addTypeWarnings(warnings);
        if (options.gpu().isPresent() && shortfall().isEmpty()) {
            addMemoryWarnings(warnings);
        }
        return warnings;
    }

    @Override
    public String toString() {
        return "MemoryEstimate[" + model + ", " + map + "]";
    }

    private void addLayerSplitWarning(Engine engine, List<String> warnings) {
        List<Integer> own = EngineLayouts.layerCounts(engine, model.layerCount(), map.size(Axis.PP));
        if (map.ppLayers().isEmpty() && !own.equals(map.layerCounts(model.layerCount()))) {
            warnings.add(engine + " splits the layers otherwise than this plan; to estimate its stages, set pp_layers: "
                    + own);
        }
    }

    private void addTypeWarnings(List<String> warnings) {
        if (kvDtype != dtype && kvDtype != Precision.FP8) {
            warnings.add("engines keep the KV cache in fp8 or in the activations' " + dtype + ", not in " + kvDtype);
        }
        if (options.gpu().filter(gpu -> gpu.major() < 8).isEmpty()) {
            return;
        }
        if (dtype == Precision.BF16) {
            warnings.add("GPUs before Ampere have no bf16; serve the model in fp16, which some models overflow");
        }
        if (computesInFp8() || kvDtype == Precision.FP8) {
            warnings.add("most of the engines' kernels for FP8 weights or an FP8 cache need Ampere or a later GPU");
        }
    }

    private int context() {
        return options.context().orElse(options.batch().isEmpty() ? 1 : UsualContext.within(model.maxPositions()));
    }

    /** Returns the arithmetic of a stage whose pool is too small for the engine to start with this context limit. */
    private Optional<String> cannotStart(int context) {
        return stages.stream()
                .filter(stage -> pool(stage) < stage.startupBytes(context))
                .findFirst()
                .map(stage -> balance(stage) + ", but one sequence of " + context + " tokens needs "
                        + gib(stage.startupBytes(context)));
    }

    private void addMemoryWarnings(List<String> warnings) {
        if (dtype == Precision.FP32 && options.dtype().isEmpty()) {
            warnings.add(
                    "the checkpoint is in fp32, and is counted so; engines load it in 16 bits unless told otherwise");
        }
        if (options.context().isEmpty()) {
            cannotStart(longestContext())
                    .ifPresent(why -> warnings.add("memory is too tight for the model's full context: " + why
                            + "; limit the context, or use more GPUs"));
        }
        RankMemory last = stages.getLast();
        if (pool(last) < last.sortingBytes()) {
            warnings.add("memory may run out at start-up: rank " + last.rank() + " has " + gib(pool(last))
                    + " for the KV cache, and versions of vLLM before 0.17 took up to " + gib(last.sortingBytes())
                    + " more for sampling; lower its --max-num-seqs, or use more GPUs");
        }
    }

    private int longestContext() {
        Rope rope = model.rope();
        double factor = rope.parameter("factor").orElse(1);
        double extended = rope.parameter("original_max_position_embeddings").orElse(model.maxPositions()) * factor;
        return rope.type().equals("yarn") ? (int) Math.max(extended, model.maxPositions()) : model.maxPositions();
    }

    private RankMemory tightest(int context) {
        return stages.stream()
                .min(Comparator.comparingDouble(stage -> room(stage, context)))
                .orElseThrow();
    }

    /** Returns how many sequences of this length fit the rank's pool. */
    private static double room(RankMemory rank, int context) {
        return (double) pool(rank) / rank.sequenceBytes(context);
    }

    private static long pool(RankMemory rank) {
        return rank.kvPoolBytes().orElseThrow();
    }

    private String balance(RankMemory rank) {
        return "on rank " + rank.rank() + ", " + options.memoryFraction() + " of " + gib(rank.totalBytes()) + " is "
                + gib(rank.budgetBytes()) + ", of which weights take " + gib(rank.weightBytes())
                + " and working memory " + gib(rank.runtimeBytes() + rank.budgetedActivationBytes()) + ", leaving "
                + gib(pool(rank)) + " for the KV cache";
    }
}
