package dev.muster.model.internal.family;

import static dev.muster.model.internal.family.Dimension.whole;

import dev.muster.model.ModelPart;
import java.util.List;
import java.util.Set;

/** The attention of one layer: its tensors, and what it remembers of a sequence. */
public record AttentionSpec(List<TensorSpec> tensors, Cache cache) {
    /** What attention remembers of a sequence. */
    public sealed interface Cache {}

    /**
     * Keys and values for each token.
     *
     * @param token the elements for one token; a latent counts as one head
     * @param expandedSize the elements of one head's key and value that MLA expands from its latent; 0 without MLA
     * @param multiplyAdds what one query head computes for each token that it attends to
     */
    public record KvCache(Dimension token, int expandedSize, int multiplyAdds) implements Cache {}

    /**
     * The state of linear attention, whose size does not depend on the sequence's length.
     *
     * @param channels the channels of the convolution, each of which keeps {@code history} inputs
     * @param values the rows of the recurrent state, each {@code keySize} long
     */
    public record RecurrentState(Dimension channels, int history, Dimension values, int keySize) implements Cache {}

    /** The ways in which families vary grouped-query attention. */
    enum Feature {
        QKV_BIAS,
        OUTPUT_BIAS,
        /** A norm of each query and key head. */
        QK_NORM,
        /** A learned logit for each head that joins the softmax. */
        SINKS,
        /** A gate on each head's output, computed by the query projection. */
        OUTPUT_GATE
    }

    /** Returns grouped-query attention, of which multi-head attention is the case with groups of one. */
    static AttentionSpec groupedQuery(ModelSizes sizes, Set<Feature> features) {
        Dimension hidden = sizes.hiddenSide();
        int head = sizes.headSize();
        int queryWidth = features.contains(Feature.OUTPUT_GATE) ? 2 * head : head;
        boolean bias = features.contains(Feature.QKV_BIAS);
        TensorSpecs tensors = new TensorSpecs(ModelPart.ATTENTION)
                .linear("self_attn.q_proj", sizes.querySide(queryWidth), hidden, bias)
                .linear("self_attn.k_proj", sizes.kvSide(head), hidden, bias)
                .linear("self_attn.v_proj", sizes.kvSide(head), hidden, bias)
                .linear("self_attn.o_proj", hidden, sizes.querySide(head), features.contains(Feature.OUTPUT_BIAS));
        if (features.contains(Feature.QK_NORM)) {
            tensors.norm("self_attn.q_norm", head).norm("self_attn.k_norm", head);
        }
        if (features.contains(Feature.SINKS)) {
            tensors.vector("self_attn.sinks", sizes.querySide(1));
        }
        return new AttentionSpec(tensors.build(), new KvCache(sizes.kvSide(2 * head), 0, 2 * head));
    }

    /** Returns multi-head latent attention (MLA). Every rank computes and caches the whole latent. */
    static AttentionSpec latent(ModelConfig config, ModelSizes sizes) {
        Dimension hidden = sizes.hiddenSide();
        int latent = config.size("kv_lora_rank");
        int rotary = config.size("qk_rope_head_dim");
        int value = config.size("v_head_dim");
        int expanded = config.size("qk_nope_head_dim") + value;
        boolean bias = config.flag("attention_bias");
        Dimension queries = sizes.querySide(sizes.headSize());
        TensorSpecs tensors = new TensorSpecs(ModelPart.ATTENTION);
        config.optionalSize("q_lora_rank")
                .ifPresentOrElse(
                        rank -> tensors.linear("self_attn.q_a_proj", whole(rank), hidden, bias)
                                .norm("self_attn.q_a_layernorm", rank)
                                .linear("self_attn.q_b_proj", queries, whole(rank)),
                        () -> tensors.linear("self_attn.q_proj", queries, hidden));
        tensors.linear("self_attn.kv_a_proj_with_mqa", whole(latent + rotary), hidden, bias)
                .norm("self_attn.kv_a_layernorm", latent)
                .linear("self_attn.kv_b_proj", sizes.querySide(expanded), whole(latent))
                .linear("self_attn.o_proj", hidden, sizes.querySide(value), bias);
        Dimension token = new Dimension(Split.KV_HEADS, 1, latent + rotary);
        return new AttentionSpec(tensors.build(), new KvCache(token, expanded, 2 * latent + rotary));
    }

    /** Returns the linear attention of a Gated DeltaNet. A rank holds key heads, each with its value heads. */
    static AttentionSpec gatedDeltaNet(ModelConfig config, ModelSizes sizes) {
        int keyHeads = config.size("linear_num_key_heads");
        int valueHeads = config.size("linear_num_value_heads");
        if (valueHeads % keyHeads != 0) {
            throw config.error(
                    "linear_num_key_heads",
                    "is " + keyHeads + ", which does not divide linear_num_value_heads=" + valueHeads);
        }
        int group = valueHeads / keyHeads;
        int key = config.size("linear_key_head_dim");
        int value = config.size("linear_value_head_dim");
        int kernel = config.size("linear_conv_kernel_dim");
        Dimension values = new Dimension(Split.LINEAR_HEADS, keyHeads, Math.multiplyExact(group, value));
        Dimension channels = new Dimension(Split.LINEAR_HEADS, keyHeads, 2 * key + values.width());
        Dimension inputs = new Dimension(Split.LINEAR_HEADS, keyHeads, channels.width() + values.width());
        Dimension gates = new Dimension(Split.LINEAR_HEADS, keyHeads, 2 * group);
        Dimension scalars = new Dimension(Split.LINEAR_HEADS, keyHeads, group);
        TensorSpecs tensors = new TensorSpecs(ModelPart.ATTENTION)
                .linear("linear_attn.in_proj_qkvz", inputs, sizes.hiddenSide())
                .table("linear_attn.in_proj_ba", gates, sizes.hiddenSide())
                .table("linear_attn.conv1d", channels, whole(kernel))
                .vector("linear_attn.dt_bias", scalars)
                .vector("linear_attn.A_log", scalars)
                .norm("linear_attn.norm", value)
                .linear("linear_attn.out_proj", sizes.hiddenSide(), values);
        return new AttentionSpec(tensors.build(), new RecurrentState(channels, kernel - 1, values, key));
    }
}
