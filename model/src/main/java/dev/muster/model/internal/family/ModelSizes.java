package dev.muster.model.internal.family;

import java.util.OptionalInt;

/** The sizes that every family's configuration gives under the same keys. */
public record ModelSizes(int layers, int hidden, int queryHeads, int kvHeads, int headSize, int vocabulary) {
    static final int MAX_LAYERS = 1024;

    static ModelSizes read(ModelConfig config) {
        int hidden = config.size("hidden_size");
        int queryHeads = config.size("num_attention_heads");
        int kvHeads = config.optionalSize("num_key_value_heads").orElse(queryHeads);
        if (queryHeads % kvHeads != 0) {
            throw config.error(
                    "num_key_value_heads",
                    "is " + kvHeads + ", which does not divide num_attention_heads=" + queryHeads);
        }
        OptionalInt headSize = config.has("qk_nope_head_dim")
                ? OptionalInt.of(config.size("qk_nope_head_dim") + config.size("qk_rope_head_dim"))
                : config.optionalSize("head_dim");
        if (headSize.isEmpty() && hidden % queryHeads != 0) {
            throw config.error(
                    "num_attention_heads",
                    "is " + queryHeads + ", which does not divide hidden_size=" + hidden
                            + ", and there is no head_dim");
        }
        return new ModelSizes(
                config.integer("num_hidden_layers", 1, MAX_LAYERS),
                hidden,
                queryHeads,
                kvHeads,
                headSize.orElse(hidden / queryHeads),
                config.size("vocab_size"));
    }

    Dimension hiddenSide() {
        return Dimension.whole(hidden);
    }

    Dimension querySide(int width) {
        return new Dimension(Split.QUERY_HEADS, queryHeads, width);
    }

    Dimension kvSide(int width) {
        return new Dimension(Split.KV_HEADS, kvHeads, width);
    }
}
