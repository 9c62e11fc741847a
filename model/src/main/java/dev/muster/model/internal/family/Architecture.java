package dev.muster.model.internal.family;

import dev.muster.model.ModelException;
import dev.muster.model.ModelPart;
import dev.muster.model.Range;
import dev.muster.model.internal.family.FeedForward.Experts;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** All tensors of one model, by layer. Immutable. */
public final class Architecture {
    /** The keys that transformers always writes at the top of a file. Only in a nested object does it omit defaults. */
    private static final List<String> ALWAYS_WRITTEN =
            List.of("hidden_size", "num_hidden_layers", "num_attention_heads", "vocab_size");

    /**
     * The most parameters: a thousand times the largest model, and few enough for every count of bytes to fit a {@code
     * long}.
     */
    private static final double MAX_PARAMETERS = 1e15;

    private final ModelConfig config;
    private final Family family;
    private final ModelSizes sizes;
    private final String prefix;
    private final boolean tied;
    private final List<DecoderLayer> layers;
    private final List<TensorSpec> embedding;
    private final List<TensorSpec> head;
    private final List<TensorSpec> vision;
    private final Optional<Experts> experts;
    private final List<Dimension> divided;
    private final long parameters;

    private Architecture(ModelConfig root) {
        Optional<ModelConfig> nested = root.section("text_config");
        Optional<ModelConfig> visionConfig = root.section("vision_config");
        family = Family.of(nested.orElse(root));
        config = nested.orElse(root).withDefaults(family.defaults());
        if (nested.isEmpty()) {
            config.require(ALWAYS_WRITTEN);
        }
        sizes = ModelSizes.read(config);
        layers = family.layers(config, sizes);
        experts = layers.stream()
                .flatMap(layer -> layer.feedForward().experts().stream())
                .findFirst();
        if (nested.isEmpty()
                && layers.stream()
                        .anyMatch(layer -> layer.feedForward().experts().isEmpty())) {
            config.require(List.of("intermediate_size"));
        }
        prefix = visionConfig.isPresent() ? "language_model." : "";
        tied = (root.has("tie_word_embeddings") ? root : config).flag("tie_word_embeddings");

        Dimension vocabulary = new Dimension(Split.VOCABULARY, sizes.vocabulary(), 1);
        embedding = new TensorSpecs(ModelPart.EMBEDDING)
                .table(prefix + "model.embed_tokens", vocabulary, sizes.hiddenSide())
                .build();
        TensorSpecs last = new TensorSpecs(ModelPart.HEAD).norm(prefix + "model.norm", sizes.hidden());
        head = (tied
                        ? last.table(prefix + "model.embed_tokens", vocabulary, sizes.hiddenSide())
                        : last.linear(prefix + "lm_head", vocabulary, sizes.hiddenSide()))
                .build();
        vision = visionConfig
                .filter(_ -> root.is("model_type", "gemma3"))
                .map(section -> VisionEncoder.gemma3(section, sizes))
                .orElse(List.of());
        divided = findDivided();
        parameters = countParameters();
    }

    /** Describes the model of a file's top-level object. */
    public static Architecture of(ModelConfig root) {
        try {
            return new Architecture(root);
        } catch (ArithmeticException e) {
            throw new ModelException(root.file() + ": the sizes are too large for a model: " + e.getMessage(), e);
        }
    }

    /** Returns the object that describes the language model, with its family's defaults. */
    public ModelConfig config() {
        return config;
    }

    public Family family() {
        return family;
    }

    public ModelSizes sizes() {
        return sizes;
    }

    public boolean tiedEmbeddings() {
        return tied;
    }

    public List<DecoderLayer> layers() {
        return layers;
    }

    /** Returns whether attention caches one compressed latent for all heads (MLA). */
    public boolean hasLatentAttention() {
        return layers.getFirst().attention().cache() instanceof AttentionSpec.KvCache cache && cache.expandedSize() > 0;
    }

    /** Returns the number of heads in the KV cache, of which a latent is one. */
    public int kvHeads() {
        return hasLatentAttention() ? 1 : sizes.kvHeads();
    }

    /** Returns the routed experts of the layers that have any. */
    public Optional<Experts> experts() {
        return experts;
    }

    /** Returns the tensors of the vision encoder, if the model has one that Muster knows. */
    public List<TensorSpec> vision() {
        return vision;
    }

    public long parameters() {
        return parameters;
    }

    /** Returns what precedes the names of a layer's tensors in a checkpoint. */
    public String layerPrefix(int layer) {
        return prefix + "model.layers." + layer + ".";
    }

    /** Returns each distinct thing that ranks divide, such as the query heads, with a width of 1. */
    public List<Dimension> divided() {
        return divided;
    }

    /** Returns how many there are of the units of a split, which is 0 if the model has none. */
    public int units(Split split) {
        return divided.stream()
                .filter(side -> side.split() == split)
                .mapToInt(Dimension::units)
                .findFirst()
                .orElse(0);
    }

    /**
     * Returns the tensors outside the layers that the pp stage with these layers holds, under their full names. A stage
     * that is both first and last holds a tied embedding once, as its head.
     */
    public List<TensorSpec> outerTensors(Range stage) {
        List<TensorSpec> tensors = new ArrayList<>();
        boolean last = stage.end() == layers.size();
        if (stage.start() == 0) {
            tensors.addAll(vision);
            tensors.addAll(tied && last ? List.of() : embedding);
        }
        if (last) {
            tensors.addAll(head);
        }
        return tensors;
    }

    private List<Dimension> findDivided() {
        List<TensorSpec> tensors = new ArrayList<>();
        layers.forEach(layer -> tensors.addAll(layer.tensors()));
        experts.ifPresent(routed -> tensors.addAll(routed.tensors()));
        tensors.addAll(embedding);
        tensors.addAll(vision);
        Set<Dimension> found = new LinkedHashSet<>();
        tensors.stream()
                .flatMap(tensor -> Stream.of(tensor.rows(), tensor.columns()))
                .filter(side -> side.split() != Split.NONE)
                .forEach(side -> found.add(new Dimension(side.split(), side.units(), 1)));
        experts.ifPresent(routed -> found.add(new Dimension(Split.EXPERTS, routed.count(), 1)));
        return List.copyOf(found);
    }

    private long countParameters() {
        long count = elements(outerTensors(new Range(0, layers.size())));
        for (DecoderLayer layer : layers) {
            count += elements(layer.tensors());
            count += layer.feedForward()
                    .experts()
                    .map(routed -> routed.count() * elements(routed.tensors()))
                    .orElse(0L);
            if (count > MAX_PARAMETERS) {
                throw new ArithmeticException("they give it over 10^15 parameters");
            }
        }
        return count;
    }

    private static long elements(List<TensorSpec> tensors) {
        return tensors.stream().mapToLong(TensorSpec::elements).sum();
    }
}
