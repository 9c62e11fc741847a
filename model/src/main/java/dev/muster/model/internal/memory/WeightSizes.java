package dev.muster.model.internal.memory;

import dev.muster.mapping.RankMap;
import dev.muster.model.ModelPart;
import dev.muster.model.Precision;
import dev.muster.model.Range;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.DecoderLayer;
import dev.muster.model.internal.family.Dimension;
import dev.muster.model.internal.family.ModelConfig;
import dev.muster.model.internal.family.Split;
import dev.muster.model.internal.family.TensorSpec;
import dev.muster.model.internal.memory.WeightFormat.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A model's tensors with the format of each. One expert stands for all of its layer, so no cost here grows with their
 * number. Immutable.
 */
public final class WeightSizes {
    /** How much of one part of a model a rank holds. */
    public record Amount(long parameters, long bytes) {
        public static final Amount NONE = new Amount(0, 0);

        Amount plus(Amount other) {
            return new Amount(parameters + other.parameters, bytes + other.bytes);
        }
    }

    /** A tensor with its format, if it is quantised. */
    record Stored(TensorSpec tensor, Optional<WeightFormat> format) {}

    // The tiles of vLLM's Marlin kernel for MXFP4 experts. Its other kernels pad by up to 5% more or less.
    private static final int MXFP4_HIDDEN_TILE = 256;
    private static final int MXFP4_COLUMN_TILE = 128;

    private final Architecture architecture;

    /** The tensors of each kind of layer, with the numbers of the layers of that kind. */
    private final Map<List<Stored>, BitSet> layers = new LinkedHashMap<>();

    private final Map<String, Optional<WeightFormat>> outerFormats = new HashMap<>();
    private final List<Stored> quantized;
    private final List<WeightFormat> formats;

    private WeightSizes(Architecture architecture, Quantization quantization) {
        this.architecture = architecture;
        List<Stored> outer = new ArrayList<>();
        add(
                outer,
                "",
                architecture.outerTensors(new Range(0, architecture.layers().size())),
                quantization);
        outer.forEach(stored -> outerFormats.put(stored.tensor().name(), stored.format()));
        for (int n = 0; n < architecture.layers().size(); n++) {
            DecoderLayer layer = architecture.layers().get(n);
            String prefix = architecture.layerPrefix(n);
            List<Stored> tensors = new ArrayList<>();
            add(tensors, prefix, layer.tensors(), quantization);
            layer.feedForward()
                    .experts()
                    .ifPresent(routed -> add(tensors, prefix + routed.prefix() + "0.", routed.tensors(), quantization));
            layers.computeIfAbsent(tensors, _ -> new BitSet()).set(n);
        }
        quantized = Stream.concat(layers.keySet().stream().flatMap(List::stream), outer.stream())
                .filter(stored -> stored.format().isPresent())
                .toList();
        formats = quantized.stream()
                .flatMap(stored -> stored.format().stream())
                .distinct()
                .toList();
    }

    /** Returns the weights of a checkpoint with this {@code quantization_config}, if it has one. */
    public static WeightSizes of(Architecture architecture, Optional<ModelConfig> quantization) {
        return new WeightSizes(
                architecture, quantization.map(Quantization::read).orElse(Quantization.NONE));
    }

    /** Returns the weights of an unquantised checkpoint whose linear layers an engine turns into FP8. */
    public static WeightSizes fp8OnLoad(Architecture architecture) {
        return new WeightSizes(architecture, Quantization.FP8_ON_LOAD);
    }

    /** Returns whether any linear layer multiplies in FP8, where the GPU can. */
    public boolean computesInFp8() {
        return formats().stream().anyMatch(format -> format.kind() == Kind.FP8);
    }

    /** Returns what a rank with these layers holds of each part. */
    public Map<ModelPart, Amount> onRank(RankMap map, int rank, Range stage, Precision dtype) {
        Map<ModelPart, Amount> amounts = new EnumMap<>(ModelPart.class);
        for (TensorSpec tensor : architecture.outerTensors(stage)) {
            Stored stored = new Stored(tensor, outerFormats.getOrDefault(tensor.name(), Optional.empty()));
            amounts.merge(tensor.part(), amount(stored, 1, map, rank, dtype), Amount::plus);
        }
        int experts = Split.EXPERTS
                .share(architecture.units(Split.EXPERTS), map, rank)
                .size();
        layers.forEach((tensors, numbers) -> {
            long count = numbers.get(stage.start(), stage.end()).cardinality();
            for (Stored stored : tensors) {
                ModelPart part = stored.tensor().part();
                long copies = part == ModelPart.EXPERTS ? count * experts : count;
                amounts.merge(part, amount(stored, copies, map, rank, dtype), Amount::plus);
            }
        });
        return amounts;
    }

    Architecture architecture() {
        return architecture;
    }

    /** Returns the quantised tensors, of each kind of layer once. */
    List<Stored> quantized() {
        return quantized;
    }

    /** Returns the formats in use. */
    List<WeightFormat> formats() {
        return formats;
    }

    private static void add(List<Stored> list, String prefix, List<TensorSpec> tensors, Quantization quantization) {
        for (TensorSpec tensor : tensors) {
            list.add(new Stored(
                    tensor,
                    tensor.kind() == TensorSpec.Kind.PROJECTION
                            ? quantization.format(prefix + tensor.module(), tensor.part())
                            : Optional.empty()));
        }
    }

    private static Amount amount(Stored stored, long copies, RankMap map, int rank, Precision dtype) {
        int rows = stored.tensor().rows().share(map, rank).size();
        int columns = stored.tensor().columns().share(map, rank).size();
        return new Amount(copies * rows * columns, copies * bytes(stored, rows, columns, dtype));
    }

    private static long bytes(Stored stored, int rows, int columns, Precision dtype) {
        if (stored.format().isEmpty()) {
            return (long) rows * columns * dtype.bytes();
        }
        TensorSpec tensor = stored.tensor();
        WeightFormat format = stored.format().get();
        return format.kind() == Kind.MXFP4
                ? format.bytes(
                        tiled(tensor.rows(), rows),
                        tiled(tensor.columns(), columns),
                        tensor.columns().size())
                : format.bytes(rows, columns, tensor.columns().size());
    }

    private static int tiled(Dimension side, int size) {
        int tile = side.split() == Split.NONE ? MXFP4_HIDDEN_TILE : MXFP4_COLUMN_TILE;
        return Math.ceilDiv(size, tile) * tile;
    }
}
