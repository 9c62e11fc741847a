package dev.muster.model.internal.family;

import static dev.muster.model.internal.family.Dimension.whole;

import dev.muster.model.ModelPart;
import java.util.List;
import java.util.Optional;

/**
 * The feed-forward half of one layer.
 *
 * @param tensors what every token passes through: a dense MLP, or a router and any shared expert
 */
public record FeedForward(List<TensorSpec> tensors, Optional<Experts> experts) {
    /**
     * The routed experts of a layer, which are all alike.
     *
     * @param prefix what precedes an expert's number in its tensors' names
     * @param normalized whether the weights of a token's experts are scaled to sum to 1
     * @param tensors the tensors of one expert
     */
    public record Experts(String prefix, int count, int perToken, boolean normalized, List<TensorSpec> tensors) {}

    private static final int MAX_EXPERTS = 1 << 14;

    /** Returns a gated MLP. */
    static FeedForward dense(ModelConfig config, ModelSizes sizes, boolean bias) {
        Dimension columns = new Dimension(Split.MLP_COLUMNS, config.size("intermediate_size"), 1);
        TensorSpecs tensors = new TensorSpecs(ModelPart.DENSE).gatedMlp("mlp.", columns, sizes.hiddenSide(), bias);
        return new FeedForward(tensors.build(), Optional.empty());
    }

    static FeedForward mixtral(ModelConfig config, ModelSizes sizes) {
        Dimension hidden = sizes.hiddenSide();
        Dimension columns = expertColumns(config, "intermediate_size");
        TensorSpecs expert = new TensorSpecs(ModelPart.EXPERTS)
                .linear("w1", columns, hidden)
                .linear("w3", columns, hidden)
                .linear("w2", hidden, columns);
        Experts experts = experts(config, "num_local_experts", "block_sparse_moe.experts.", true, expert);
        return routed(
                new TensorSpecs(ModelPart.DENSE).table("block_sparse_moe.gate", whole(experts.count()), hidden),
                experts);
    }

    /** Returns Qwen's experts, with or without its gated shared expert. */
    static FeedForward qwen(ModelConfig config, ModelSizes sizes, boolean shared) {
        Dimension hidden = sizes.hiddenSide();
        Experts experts = gatedExperts(config, sizes, config.spelling("num_experts", "num_local_experts"));
        TensorSpecs tensors = new TensorSpecs(ModelPart.DENSE).table("mlp.gate", whole(experts.count()), hidden);
        int columns = shared ? config.integer("shared_expert_intermediate_size", 0, ModelConfig.MAX_SIZE) : 0;
        if (columns > 0) {
            tensors.gatedMlp("mlp.shared_expert.", new Dimension(Split.SHARED_COLUMNS, columns, 1), hidden, false)
                    .table("mlp.shared_expert_gate", Dimension.ONE, hidden);
        }
        return routed(tensors, experts);
    }

    /** Returns DeepSeek's experts. Its shared experts are stored as one wider MLP. */
    static FeedForward deepSeek(ModelConfig config, ModelSizes sizes) {
        Dimension hidden = sizes.hiddenSide();
        Experts experts = gatedExperts(config, sizes, "n_routed_experts");
        TensorSpecs tensors = new TensorSpecs(ModelPart.DENSE).table("mlp.gate", whole(experts.count()), hidden);
        if (config.is("topk_method", "noaux_tc")) {
            tensors.vector("mlp.gate.e_score_correction_bias", whole(experts.count()));
        }
        int shared = config.has("n_shared_experts") ? config.integer("n_shared_experts", 0, MAX_EXPERTS) : 0;
        if (shared > 0) {
            int columns = Math.multiplyExact(shared, config.size("moe_intermediate_size"));
            tensors.gatedMlp("mlp.shared_experts.", new Dimension(Split.SHARED_COLUMNS, columns, 1), hidden, false);
        }
        return routed(tensors, experts);
    }

    static FeedForward gptOss(ModelConfig config, ModelSizes sizes) {
        Dimension hidden = sizes.hiddenSide();
        TensorSpecs expert = new TensorSpecs(ModelPart.EXPERTS)
                .gatedMlp("", expertColumns(config, "intermediate_size"), hidden, true);
        Experts experts = experts(config, "num_local_experts", "mlp.experts.", true, expert);
        Dimension logits = whole(experts.count());
        return routed(
                new TensorSpecs(ModelPart.DENSE)
                        .table("mlp.router", logits, hidden)
                        .vector("mlp.router.bias", logits),
                experts);
    }

    private static Experts gatedExperts(ModelConfig config, ModelSizes sizes, String countKey) {
        TensorSpecs expert = new TensorSpecs(ModelPart.EXPERTS)
                .gatedMlp("", expertColumns(config, "moe_intermediate_size"), sizes.hiddenSide(), false);
        return experts(config, countKey, "mlp.experts.", config.flag("norm_topk_prob"), expert);
    }

    private static Experts experts(
            ModelConfig config, String countKey, String prefix, boolean normalized, TensorSpecs expert) {
        int count = config.integer(countKey, 1, MAX_EXPERTS);
        return new Experts(prefix, count, config.integer("num_experts_per_tok", 1, count), normalized, expert.build());
    }

    private static Dimension expertColumns(ModelConfig config, String key) {
        return new Dimension(Split.EXPERT_COLUMNS, config.size(key), 1);
    }

    private static FeedForward routed(TensorSpecs tensors, Experts experts) {
        return new FeedForward(tensors.build(), Optional.of(experts));
    }
}
