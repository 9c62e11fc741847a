package dev.muster.model.internal.family;

import static dev.muster.model.internal.family.AttentionSpec.Feature.OUTPUT_GATE;
import static dev.muster.model.internal.family.AttentionSpec.Feature.QKV_BIAS;
import static dev.muster.model.internal.family.AttentionSpec.Feature.QK_NORM;
import static dev.muster.model.internal.family.AttentionSpec.Feature.SINKS;
import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * The families that Muster knows, each named for its {@code model_type}, with the values that transformers gives its
 * absent keys and the layers that it is made of.
 */
public enum Family {
    LLAMA("""
            {"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
             "num_attention_heads": 32, "max_position_embeddings": 2048}"""),
    MISTRAL("""
            {"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
             "num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 131072,
             "sliding_window": 4096}"""),
    MIXTRAL("""
            {"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
             "num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 131072,
             "rms_norm_eps": 1e-5, "rope_theta": 1e6, "num_local_experts": 8, "num_experts_per_tok": 2}"""),
    QWEN2("""
            {"vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
             "num_attention_heads": 32, "num_key_value_heads": 32, "max_position_embeddings": 32768,
             "sliding_window": 4096, "max_window_layers": 28}"""),
    QWEN2_MOE("""
            {"num_key_value_heads": 16, "max_position_embeddings": 32768, "sliding_window": 4096,
             "max_window_layers": 28, "qkv_bias": true, "decoder_sparse_step": 1, "num_experts": 60,
             "num_experts_per_tok": 4, "moe_intermediate_size": 1408, "shared_expert_intermediate_size": 5632}"""),
    QWEN3("""
            {"vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
             "num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 128, "max_position_embeddings": 32768,
             "sliding_window": 4096, "max_window_layers": 28}"""),
    QWEN3_MOE("""
            {"vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 24,
             "num_attention_heads": 32, "num_key_value_heads": 4, "max_position_embeddings": 32768,
             "sliding_window": 4096, "decoder_sparse_step": 1, "num_experts": 128, "num_experts_per_tok": 8,
             "moe_intermediate_size": 768}"""),
    QWEN3_NEXT("""
            {"num_key_value_heads": 2, "head_dim": 256, "max_position_embeddings": 32768, "partial_rotary_factor": 0.25,
             "full_attention_interval": 4, "decoder_sparse_step": 1, "norm_topk_prob": true}"""),
    PHI3("""
            {"max_position_embeddings": 4096, "rms_norm_eps": 1e-5}"""),
    GEMMA2("""
            {"vocab_size": 256000, "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
             "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 8192,
             "hidden_activation": "gelu_pytorch_tanh", "tie_word_embeddings": true, "sliding_window": 4096}"""),
    GEMMA3_TEXT("""
            {"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
             "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 131072,
             "hidden_activation": "gelu_pytorch_tanh", "tie_word_embeddings": true, "rope_theta": 1e6,
             "sliding_window": 4096, "sliding_window_pattern": 6, "rope_local_base_freq": 1e4}"""),
    DEEPSEEK_V2("""
            {"max_position_embeddings": 2048, "q_lora_rank": 1536, "first_k_dense_replace": 0, "n_shared_experts": 2}"""),
    DEEPSEEK_V3(Family.DEEPSEEK_V3_DEFAULTS),
    KIMI_K2(Family.DEEPSEEK_V3_DEFAULTS),
    GPT_OSS("""
            {"num_key_value_heads": 8, "head_dim": 64, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5,
             "rope_theta": 150000, "attention_bias": true, "sliding_window": 128}""");

    private static final String DEEPSEEK_V3_DEFAULTS = """
            {"max_position_embeddings": 4096, "q_lora_rank": 1536, "first_k_dense_replace": 3, "n_shared_experts": 1,
             "topk_method": "noaux_tc", "norm_topk_prob": true}""";

    private final String defaults;

    Family(String defaults) {
        this.defaults = defaults;
    }

    /** Returns the family that a configuration's {@code model_type} names. */
    static Family of(ModelConfig config) {
        String type = config.text("model_type");
        return Arrays.stream(values())
                .filter(family -> family.modelType().equals(type))
                .findFirst()
                .orElseThrow(() -> config.unknown(
                        "model_type",
                        Arrays.stream(values()).map(Family::modelType).sorted().collect(joining(", "))));
    }

    /** Returns the family's {@code model_type}. */
    public String modelType() {
        return name().toLowerCase(Locale.ROOT);
    }

    /**
     * Returns whether checkpoints join several of the tensors described here into one, so that a rank's part of it is
     * no rectangle.
     */
    public boolean fusesTensors() {
        return this == PHI3 || this == GPT_OSS || this == QWEN3_NEXT;
    }

    String defaults() {
        return defaults;
    }

    List<DecoderLayer> layers(ModelConfig config, ModelSizes sizes) {
        LayersBuilder layers = new LayersBuilder(config, sizes);
        boolean bias = config.flag("attention_bias");
        LayersBuilder described = switch (this) {
            case LLAMA -> layers.groupedQuery(bias).dense(config.flag("mlp_bias"));
            case MISTRAL, PHI3 -> layers.groupedQuery(false).sliding(_ -> true).dense(false);
            case MIXTRAL ->
                layers.groupedQuery(false).sliding(_ -> true).experts(FeedForward.mixtral(config, sizes), _ -> true);
            case QWEN2 ->
                layers.groupedQuery(false, QKV_BIAS)
                        .slidingIfUsed(from(config, "max_window_layers"))
                        .dense(false);
            case QWEN3 ->
                layers.groupedQuery(bias, QK_NORM)
                        .slidingIfUsed(from(config, "max_window_layers"))
                        .dense(false);
            case QWEN2_MOE ->
                layers.attention(AttentionSpec.groupedQuery(
                                sizes, config.flag("qkv_bias") ? Set.of(QKV_BIAS) : Set.of()))
                        .slidingIfUsed(allButEvery(2)
                                .and(from(config, "max_window_layers").negate()))
                        .experts(FeedForward.qwen(config, sizes, true), qwenExpertLayers(config));
            case QWEN3_MOE ->
                layers.groupedQuery(bias, QK_NORM)
                        .slidingIfUsed(_ -> true)
                        .experts(FeedForward.qwen(config, sizes, false), qwenExpertLayers(config));
            case QWEN3_NEXT ->
                layers.groupedQuery(bias, QK_NORM, OUTPUT_GATE)
                        .linear(
                                AttentionSpec.gatedDeltaNet(config, sizes),
                                allButEvery(config.size("full_attention_interval")))
                        .experts(FeedForward.qwen(config, sizes, true), qwenExpertLayers(config));
            case GEMMA2 ->
                layers.norms("pre_feedforward_layernorm", "post_feedforward_layernorm")
                        .groupedQuery(bias)
                        .sliding(allButEvery(2))
                        .dense(false);
            case GEMMA3_TEXT ->
                layers.norms("pre_feedforward_layernorm", "post_feedforward_layernorm")
                        .groupedQuery(bias, QK_NORM)
                        .sliding(allButEvery(config.size("sliding_window_pattern")))
                        .dense(false);
            case DEEPSEEK_V2, DEEPSEEK_V3, KIMI_K2 ->
                layers.attention(AttentionSpec.latent(config, sizes))
                        .experts(FeedForward.deepSeek(config, sizes), deepSeekExpertLayers(config));
            case GPT_OSS ->
                layers.groupedQuery(bias, SINKS)
                        .sliding(allButEvery(2))
                        .experts(FeedForward.gptOss(config, sizes), _ -> true);
        };
        return described.build();
    }

    /** Returns the layers from the one that a key gives. */
    private static IntPredicate from(ModelConfig config, String key) {
        int first = config.integer(key, 0, Integer.MAX_VALUE);
        return layer -> layer >= first;
    }

    /** Returns the layers that are not the last of a run of {@code period}. */
    private static IntPredicate allButEvery(int period) {
        return layer -> (layer + 1) % period != 0;
    }

    private static IntPredicate qwenExpertLayers(ModelConfig config) {
        Set<Integer> dense = Set.copyOf(config.integers("mlp_only_layers", 0, ModelSizes.MAX_LAYERS));
        return allButEvery(config.size("decoder_sparse_step"))
                .or(dense::contains)
                .negate();
    }

    private static IntPredicate deepSeekExpertLayers(ModelConfig config) {
        int period = config.optionalSize("moe_layer_freq").orElse(1);
        return from(config, "first_k_dense_replace").and(layer -> layer % period == 0);
    }
}
