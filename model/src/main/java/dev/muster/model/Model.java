package dev.muster.model;

import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.mapping.RankMap;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.FeedForward.Experts;
import dev.muster.model.internal.family.LayoutCheck;
import dev.muster.model.internal.family.ModelConfig;
import dev.muster.model.internal.memory.EngineLimits;
import dev.muster.model.internal.memory.WeightSizes;
import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The shape of a language model, as its Hugging Face {@code config.json} gives it. Immutable.
 *
 * {@snippet :
 * Model model = Model.read(Path.of("Qwen3-8B"));
 * Range heads = model.share(plan, rank).queryHeads();
 * }
 */
public final class Model {
    private static final double DEFAULT_NORM_EPSILON = 1e-6;

    private final ModelConfig root;
    private final Architecture architecture;
    private final Rope rope;
    private final double normEpsilon;
    private final String activation;
    private final int maxPositions;
    private final Optional<ModelConfig> quantizationConfig;
    private final Optional<String> quantization;

    /** A file beside the configuration in which some tools describe a quantisation instead. */
    private final Optional<Path> quantizationFile;

    // Worked out on first use, so that a model whose quantisation is unknown still has a shape and shares.
    private final Map<Boolean, WeightSizes> weightsByFp8OnLoad = new ConcurrentHashMap<>();
    private final Map<Engine, EngineLimits> limits = new ConcurrentHashMap<>();

    private Model(ModelConfig root) {
        architecture = Architecture.of(root);
        ModelConfig config = architecture.config();
        rope = new Rope(config);
        normEpsilon = config.has("rms_norm_eps") ? config.positive("rms_norm_eps") : DEFAULT_NORM_EPSILON;
        activation = config.optionalText("hidden_activation")
                .or(() -> config.optionalText("hidden_act"))
                .orElse("silu");
        maxPositions = config.integer("max_position_embeddings", 1, Integer.MAX_VALUE);
        this.root = root;
        quantizationConfig = root.section("quantization_config")
                .or(() -> config.section("quantization_config"))
                .or(() -> root.section("compression_config"));
        quantizationFile = Stream.of("hf_quant_config.json", "quantize_config.json", "quant_config.json")
                .map(root.file()::resolveSibling)
                .filter(file -> root.file().endsWith("config.json") && Files.exists(file))
                .findFirst();
        quantization = quantizationConfig.map(
                section -> section.optionalText("quant_method").orElse("unnamed"));
    }

    /**
     * Reads a {@code config.json}, or the one in a folder, as transformers 4 or 5 writes it.
     *
     * @throws ModelException if the file is missing or damaged, or its family is unknown
     */
    public static Model read(Path path) {
        return new Model(ModelConfig.read(Files.isDirectory(path) ? path.resolve("config.json") : path));
    }

    /** Returns the {@code model_type} of the language model, such as {@code llama} or {@code qwen3_moe}. */
    public String family() {
        return architecture.family().modelType();
    }

    /** Returns the number of layers, without any that only draft tokens. */
    public int layerCount() {
        return architecture.sizes().layers();
    }

    /** Returns the number of elements in a token's hidden state. */
    public int hiddenSize() {
        return architecture.sizes().hidden();
    }

    /** Returns the number of query heads. */
    public int queryHeads() {
        return architecture.sizes().queryHeads();
    }

    /** Returns the number of heads in the KV cache, which is 1 with {@linkplain #hasLatentAttention() MLA}. */
    public int kvHeads() {
        return architecture.kvHeads();
    }

    /** Returns whether attention caches one compressed latent for all heads (MLA). */
    public boolean hasLatentAttention() {
        return architecture.hasLatentAttention();
    }

    /** Returns the number of elements in a query head. */
    public int headSize() {
        return architecture.sizes().headSize();
    }

    /** Returns the number of rows in the embedding. */
    public int vocabularySize() {
        return architecture.sizes().vocabulary();
    }

    /** Returns the number of routed experts in each layer that has them; 0 for a dense model. */
    public int expertCount() {
        return architecture.experts().map(Experts::count).orElse(0);
    }

    /** Returns the number of experts that each token is routed to; 0 for a dense model. */
    public int expertsPerToken() {
        return architecture.experts().map(Experts::perToken).orElse(0);
    }

    /** Returns whether the weights of a token's experts are scaled to sum to 1. */
    public boolean normalizesExpertWeights() {
        return architecture.experts().map(Experts::normalized).orElse(false);
    }

    /** Returns whether a layer has routed experts in place of a dense MLP. */
    public boolean hasExperts(int layer) {
        return architecture.layers().get(layer).feedForward().experts().isPresent();
    }

    /** Returns the most tokens that a token attends to in a layer, itself included, if the layer has a limit. */
    public OptionalInt slidingWindow(int layer) {
        return architecture.layers().get(layer).window();
    }

    /** Returns whether the embedding is also the output head. */
    public boolean tiedEmbeddings() {
        return architecture.tiedEmbeddings();
    }

    /** Returns what the RMS norms add to the mean square. */
    public double normEpsilon() {
        return normEpsilon;
    }

    /** Returns the MLP's activation as transformers names it, such as {@code silu}. */
    public String activation() {
        return activation;
    }

    /** Returns the configuration's {@code max_position_embeddings}. */
    public int maxPositions() {
        return maxPositions;
    }

    /**
     * Returns the type of the unquantised weights, which is bf16 if the configuration does not say.
     *
     * @throws ModelException if it names a type that is unknown
     */
    public Precision dtype() {
        for (ModelConfig config : List.of(root, architecture.config())) {
            String key = config.spelling("dtype", "torch_dtype");
            if (config.has(key)) {
                return Precision.named(config.text(key))
                        .filter(type -> type != Precision.FP8)
                        .orElseThrow(() -> config.unknown(key, "bfloat16, float16, float32"));
            }
        }
        return Precision.BF16;
    }

    /** Returns the checkpoint's {@code quant_method}, such as {@code fp8}, if it is quantised. */
    public Optional<String> quantization() {
        return quantization;
    }

    /** Returns the number of parameters that an engine loads: neither quantisation scales nor draft layers count. */
    public long parameters() {
        return architecture.parameters();
    }

    /** Returns the rotary position embedding. */
    public Rope rope() {
        return rope;
    }

    /**
     * Checks that the plan's ranks can divide this model.
     *
     * @throws PlanException if no engine could run the layout, with the numbers and the sizes that would work
     */
    public void check(Plan plan) {
        checked(ranks(plan));
    }

    /**
     * Returns why an engine refuses to divide this model as the plan does, with the sizes that it accepts. These are
     * the problems of {@link #check}, if there are any, and otherwise those of the engine's own rules, which
     * include the combinations of axes that its flags cannot express.
     *
     * @throws ModelException if the checkpoint's quantisation is unknown
     */
    public List<Problem> refusals(Plan plan, Engine engine) {
        RankMap map = ranks(plan);
        List<Problem> problems = LayoutCheck.problems(architecture, map);
        return List.copyOf(
                problems.isEmpty()
                        ? limits.computeIfAbsent(engine, _ -> new EngineLimits(weights(), engine))
                                .refusals(map)
                        : problems);
    }

    /**
     * Estimates each rank's memory, on the options' GPU or else the plan's. A layout that does not fit is
     * {@linkplain MemoryEstimate#shortfall() reported}, not refused.
     *
     * @throws PlanException as {@link #check} does
     * @throws ModelException if the checkpoint's quantisation or type is unknown
     */
    public MemoryEstimate memory(Plan plan, ServingOptions options) {
        ServingOptions serving = plan.gpu()
                .filter(gpu -> options.gpu().isEmpty() && gpu.memoryBytes().isPresent())
                .map(gpu -> options.toBuilder().gpu(gpu).build())
                .orElse(options);
        return new MemoryEstimate(this, checked(ranks(plan)), serving);
    }

    /**
     * Returns what a rank of the plan holds.
     *
     * @throws PlanException as {@link #check} does
     * @throws IllegalArgumentException if the rank is outside the plan's world
     */
    public Share share(Plan plan, int rank) {
        return new Share(architecture, checked(ranks(plan)), rank);
    }

    /**
     * Returns what a rank that has joined holds, by its {@linkplain Rank#mapping() mapping}.
     *
     * @throws PlanException as {@link #check} does
     */
    public Share share(Rank rank) {
        rank.plan().ifPresent(Model::refusePipeline);
        return new Share(architecture, checked(rank.mapping()), rank.worldRank());
    }

    @Override
    public String toString() {
        return "Model[" + family() + ", " + parameters() + " parameters]";
    }

    Architecture architecture() {
        return architecture;
    }

    WeightSizes weights() {
        refuseQuantizationFile();
        return weightsByFp8OnLoad.computeIfAbsent(false, _ -> WeightSizes.of(architecture, quantizationConfig));
    }

    /** Returns the weights in FP8, whether the checkpoint has them so or an engine quantises them as it loads. */
    WeightSizes fp8Weights() {
        refuseQuantizationFile();
        if (quantizationConfig.isEmpty()) {
            return weightsByFp8OnLoad.computeIfAbsent(true, _ -> WeightSizes.fp8OnLoad(architecture));
        }
        if (!weights().computesInFp8()) {
            throw quantizationConfig
                    .get()
                    .error(
                            "quant_method",
                            "is " + quantization.orElseThrow() + ", so the weights cannot be loaded as fp8");
        }
        return weights();
    }

    boolean asksForFp8Cache() {
        return quantizationConfig
                .filter(section -> section.has("kv_cache_scheme"))
                .isPresent();
    }

    /** Returns a line for each part of the checkpoint that is unknown, and so is left out of every figure. */
    List<String> caveats() {
        return Stream.of("vision_config", "audio_config")
                .filter(key -> root.has(key) && architecture.vision().isEmpty())
                .map(key ->
                        "the encoder in the model's " + key + " is unknown to Muster, and its weights are not counted")
                .toList();
    }

    private void refuseQuantizationFile() {
        if (quantizationConfig.isEmpty() && quantizationFile.isPresent()) {
            throw new ModelException(
                    quantizationFile.get() + " says that the model is quantised, but Muster reads only "
                            + "config.json; describe the format there, as quantization_config with a quant_method");
        }
    }

    private RankMap checked(RankMap map) {
        List<Problem> problems = LayoutCheck.problems(architecture, map);
        if (!problems.isEmpty()) {
            throw new PlanException(problems);
        }
        return map;
    }

    private static RankMap ranks(Plan plan) {
        refusePipeline(plan);
        return plan.mapping().orElseGet(() -> RankMap.builder(1).build());
    }

    private static void refusePipeline(Plan plan) {
        if (plan.topology().isPresent()) {
            throw new PlanException(
                    "stages",
                    "a model is divided by cluster and parallelism, but this deployment is a pipeline of stages; "
                            + "to divide a model's layers, use parallelism.pp");
        }
    }
}
