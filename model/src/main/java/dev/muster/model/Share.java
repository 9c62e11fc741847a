package dev.muster.model;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.DecoderLayer;
import dev.muster.model.internal.family.Split;
import dev.muster.model.internal.family.TensorSpec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The part of a model that one rank holds. A range is empty where the model has nothing of its kind. Immutable.
 *
 * @see Model#share
 */
public final class Share {
    private final Architecture architecture;
    private final RankMap map;
    private final int rank;
    private final Range layers;

    /** The slices by name, listed on first use since an estimate needs only the ranges. Threads may race to do so. */
    private volatile @Nullable Map<String, TensorSlice> slices;

    Share(Architecture architecture, RankMap map, int rank) {
        this.architecture = architecture;
        this.map = map;
        this.rank = rank;
        List<Integer> counts = map.layerCounts(architecture.layers().size());
        int stage = map.index(Axis.PP, rank);
        int first =
                counts.subList(0, stage).stream().mapToInt(Integer::intValue).sum();
        layers = new Range(first, first + counts.get(stage));
    }

    /** Returns the layers of the rank's pp stage. */
    public Range layers() {
        return layers;
    }

    /** Returns the rank's query heads, which {@code attention.tp} divides evenly. */
    public Range queryHeads() {
        return range(Split.QUERY_HEADS);
    }

    /**
     * Returns the KV heads of the rank's query heads. Where {@code attention.tp} exceeds the KV heads, neighbouring
     * ranks hold the same one. With latent attention, every rank has the one latent.
     */
    public Range kvHeads() {
        return Split.KV_HEADS.share(architecture.kvHeads(), map, rank);
    }

    /** Returns the rank's columns of each dense MLP, which {@code dense.tp} divides. */
    public Range mlpColumns() {
        return range(Split.MLP_COLUMNS);
    }

    /** Returns the rank's routed experts in each layer that has them, which {@code moe.ep} divides. */
    public Range experts() {
        return range(Split.EXPERTS);
    }

    /** Returns the rank's columns of each of its experts, which {@code moe.tp} divides. */
    public Range expertColumns() {
        return range(Split.EXPERT_COLUMNS);
    }

    /**
     * Returns the rank's rows of the embedding and of the head, which {@code attention.tp} divides. Only the first pp
     * stage holds the one, and the last the other.
     */
    public Range vocabulary() {
        return range(Split.VOCABULARY);
    }

    /**
     * Returns the rank's slice of each tensor of the language model that it holds, as an unquantised checkpoint stores them. The bias of a
     * projection whose inputs are divided is whole on every rank, and is to be added once. With tied embeddings, the
     * last pp stage holds the embedding in place of a head.
     *
     * @throws ModelException if the family's checkpoints join tensors, so that a rank's part is no rectangle
     */
    public List<TensorSlice> tensors() {
        return List.copyOf(slices().values());
    }

    /** Returns the one of {@link #tensors()} that has this name, if the rank holds any of it. */
    public Optional<TensorSlice> tensor(String name) {
        return Optional.ofNullable(slices().get(name));
    }

    @Override
    public String toString() {
        return "Share[rank " + rank + ", layers " + layers + ", query heads " + queryHeads() + "]";
    }

    private Range range(Split split) {
        int units = architecture.units(split);
        return units == 0 ? new Range(0, 0) : split.share(units, map, rank);
    }

    private Map<String, TensorSlice> slices() {
        Map<String, TensorSlice> listed = slices;
        if (listed == null) {
            listed = listSlices();
            slices = listed;
        }
        return listed;
    }

    private Map<String, TensorSlice> listSlices() {
        if (architecture.family().fusesTensors()) {
            throw architecture
                    .config()
                    .error(
                            "model_type",
                            "is " + architecture.family().modelType()
                                    + ", whose checkpoints join several projections in one tensor; Muster cannot slice those");
        }
        Map<String, TensorSlice> listed = new LinkedHashMap<>();
        List<TensorSpec> outer = architecture.outerTensors(layers);
        add(
                listed,
                "",
                outer.stream()
                        .filter(tensor -> tensor.part() != ModelPart.VISION)
                        .toList());
        Range experts = experts();
        for (int n = layers.start(); n < layers.end(); n++) {
            DecoderLayer layer = architecture.layers().get(n);
            String prefix = architecture.layerPrefix(n);
            add(listed, prefix, layer.tensors());
            layer.feedForward().experts().ifPresent(routed -> {
                for (int expert = experts.start(); expert < experts.end(); expert++) {
                    add(listed, prefix + routed.prefix() + expert + ".", routed.tensors());
                }
            });
        }
        return listed;
    }

    private void add(Map<String, TensorSlice> listed, String prefix, List<TensorSpec> tensors) {
        for (TensorSpec tensor : tensors) {
            String name = prefix + tensor.name();
            listed.put(
                    name,
                    new TensorSlice(
                            name,
                            tensor.shape(),
                            tensor.rows().share(map, rank),
                            tensor.columns().share(map, rank)));
        }
    }
}
