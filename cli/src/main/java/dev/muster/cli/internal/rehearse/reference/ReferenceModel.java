package dev.muster.cli.internal.rehearse.reference;

import dev.muster.cli.internal.rehearse.model.MlpStack;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture.Block;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture.FeedForward;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture.Mixer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The unsharded model, against which the ranks' results are checked. Immutable. */
public final class ReferenceModel {
    private final List<ReferenceLayer> layers;

    private ReferenceModel(List<ReferenceLayer> layers) {
        this.layers = layers;
    }

    /** Returns the transformer. */
    public static ReferenceModel of(SeededArchitecture shape) {
        List<ReferenceLayer> layers = new ArrayList<>();
        layers.add(new ReferenceMlp(SeededArchitecture.SEED.of("vision"), shape.visionWidth()));
        for (int i = 0; i < shape.blocks().size(); i++) {
            Block block = shape.blocks().get(i);
            layers.add(new ReferenceResidual(mixer(block.mixer(), SeededArchitecture.mixerSeed(i), shape)));
            layers.add(new ReferenceResidual(
                    feedForward(block.feedForward(), SeededArchitecture.feedForwardSeed(i), shape)));
        }
        return new ReferenceModel(layers);
    }

    /** Returns the model of a stage. */
    public static ReferenceModel of(MlpStack stack) {
        return new ReferenceModel(IntStream.range(0, MlpStack.LAYERS)
                .<ReferenceLayer>mapToObj(
                        layer -> new ReferenceResidual(new ReferenceMlp(stack.seed(layer), stack.width())))
                .toList());
    }

    private static ReferenceLayer mixer(Mixer mixer, Seed seed, SeededArchitecture shape) {
        return switch (mixer) {
            case ATTENTION -> new ReferenceAttention(seed, shape.heads());
            case CONVOLUTION -> new ReferenceConvolution(seed, shape.heads());
            case GATED_DELTA -> new ReferenceGatedDelta(seed, shape.heads());
        };
    }

    private static ReferenceLayer feedForward(FeedForward feedForward, Seed seed, SeededArchitecture shape) {
        return switch (feedForward) {
            case DENSE -> new ReferenceMlp(seed, shape.denseWidth());
            case DISPATCHED_EXPERTS, GATHERED_EXPERTS ->
                new ReferenceExperts(seed, shape.experts(), shape.expertWidth());
        };
    }

    /** Returns the output for each of a replica's rows. */
    public List<double[]> run(RequestBatch batch, int replica) {
        Seed input = batch.input(replica);
        List<double[]> rows = new ArrayList<>();
        for (int length : batch.lengths(replica)) {
            double[][] sequence = new double[length][SeededArchitecture.HIDDEN];
            for (int token = 0; token < length; token++) {
                for (int i = 0; i < SeededArchitecture.HIDDEN; i++) {
                    sequence[token][i] = input.at(rows.size() + token, i);
                }
            }
            for (ReferenceLayer layer : layers) {
                sequence = layer.apply(sequence);
            }
            rows.addAll(List.of(sequence));
        }
        return rows;
    }
}
