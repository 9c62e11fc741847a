package dev.muster.model.internal.family;

import dev.muster.model.ModelPart;
import dev.muster.model.internal.family.AttentionSpec.Feature;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** A builder of a model's layers, in which a {@link Family} states how it differs from a plain decoder. */
final class LayersBuilder {
    private static final String FULL = "full_attention";
    private static final String SLIDING = "sliding_attention";
    private static final String LINEAR = "linear_attention";

    private final ModelConfig config;
    private final ModelSizes sizes;
    private final TensorSpecs norms = new TensorSpecs(ModelPart.ATTENTION);
    private final AttentionSpec[] attention;
    private final OptionalInt[] windows;
    private final FeedForward[] feedForward;

    LayersBuilder(ModelConfig config, ModelSizes sizes) {
        this.config = config;
        this.sizes = sizes;
        attention = new AttentionSpec[sizes.layers()];
        feedForward = new FeedForward[sizes.layers()];
        windows = Collections.nCopies(sizes.layers(), OptionalInt.empty()).toArray(OptionalInt[]::new);
        norms("input_layernorm", "post_attention_layernorm");
    }

    /** Adds norms of the hidden state to each layer. */
    LayersBuilder norms(String... modules) {
        for (String module : modules) {
            norms.norm(module, sizes.hidden());
        }
        return this;
    }

    /** Gives each layer grouped-query attention, with biases on all four projections if {@code bias}. */
    LayersBuilder groupedQuery(boolean bias, Feature... features) {
        Set<Feature> all = bias ? EnumSet.of(Feature.QKV_BIAS, Feature.OUTPUT_BIAS) : EnumSet.noneOf(Feature.class);
        Collections.addAll(all, features);
        return attention(AttentionSpec.groupedQuery(sizes, all));
    }

    /** Gives each layer this attention. */
    LayersBuilder attention(AttentionSpec each) {
        return set(attention, each, _ -> true);
    }

    /** Gives linear attention to the layers that {@code layer_types} says, or without that key to those of a rule. */
    LayersBuilder linear(AttentionSpec linear, IntPredicate rule) {
        return set(attention, linear, ofType(LINEAR, rule));
    }

    /** Gives a sliding window to the layers that {@code layer_types} says, or without that key to those of a rule. */
    LayersBuilder sliding(IntPredicate rule) {
        IntPredicate slides = ofType(SLIDING, rule);
        if (!config.has("sliding_window") || IntStream.range(0, sizes.layers()).noneMatch(slides)) {
            return this;
        }
        return set(windows, OptionalInt.of(config.integer("sliding_window", 1, Integer.MAX_VALUE)), slides);
    }

    /** As {@link #sliding}, if the configuration's {@code use_sliding_window} is on. */
    LayersBuilder slidingIfUsed(IntPredicate rule) {
        return config.flag("use_sliding_window") ? sliding(rule) : this;
    }

    /** Gives each layer a dense MLP. */
    LayersBuilder dense(boolean bias) {
        return set(feedForward, FeedForward.dense(config, sizes, bias), _ -> true);
    }

    /** Gives experts to some layers, and a dense MLP to any others. */
    LayersBuilder experts(FeedForward experts, IntPredicate rule) {
        if (!IntStream.range(0, sizes.layers()).allMatch(rule)) {
            dense(false);
        }
        return set(feedForward, experts, rule);
    }

    List<DecoderLayer> build() {
        List<TensorSpec> layerNorms = norms.build();
        return IntStream.range(0, sizes.layers())
                .mapToObj(n -> new DecoderLayer(layerNorms, attention[n], windows[n], feedForward[n]))
                .toList();
    }

    private <T> LayersBuilder set(T[] byLayer, T value, IntPredicate layers) {
        IntStream.range(0, byLayer.length).filter(layers).forEach(n -> byLayer[n] = value);
        return this;
    }

    private IntPredicate ofType(String type, IntPredicate rule) {
        if (!config.has("layer_types")) {
            return rule;
        }
        List<String> types = config.texts("layer_types");
        if (types.size() != sizes.layers()) {
            throw config.error(
                    "layer_types", "has " + types.size() + " entries, but num_hidden_layers is " + sizes.layers());
        }
        for (int n = 0; n < types.size(); n++) {
            if (!types.get(n).equals(FULL) && !types.get(n).equals(type)) {
                throw config.error(
                        "layer_types", "has an unknown type for layer " + n + "; it can be " + FULL + " or " + type);
            }
        }
        return n -> types.get(n).equals(type);
    }
}
