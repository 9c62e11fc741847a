package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.RequestBatch.Phase;
import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture.FeedForward;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture.Mixer;
import dev.muster.layout.TokenLayouts;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The transformer with seeded weights, sharded by the rank's mapping. */
public final class ShardedTransformer implements ShardedModel {
    private final ModelContext modelContext;
    private final SeededArchitecture shape;
    private final TokenLayouts layouts;
    private final Optional<ShardedVisionEncoder> encoder;
    private final Decoder decoder;

    /** Generates this rank's weights and forms its groups. */
    public ShardedTransformer(ModelContext modelContext, SeededArchitecture shape) {
        this.modelContext = modelContext;
        this.shape = shape;
        layouts = modelContext.layouts(SeededArchitecture.HIDDEN);
        encoder = modelContext.index(Axis.PP) == 0
                ? Optional.of(new ShardedVisionEncoder(
                        modelContext, SeededArchitecture.SEED.of("vision"), shape.visionWidth()))
                : Optional.empty();
        decoder = new Decoder(modelContext, layouts, shape.blocksOfStages(), this::block);
    }

    private ShardedBlock block(int index) {
        SeededArchitecture.Block block = shape.blocks().get(index);
        Axis axis = switch (block.feedForward()) {
            case DENSE -> Axis.DENSE_TP;
            case DISPATCHED_EXPERTS -> Axis.MOE_TP;
            case GATHERED_EXPERTS -> Axis.MOE_TP_EP;
        };
        return new ShardedBlock(
                mixer(block.mixer(), SeededArchitecture.mixerSeed(index)).after(Matrix::normed),
                axis,
                feedForward(block.feedForward(), SeededArchitecture.feedForwardSeed(index))
                        .after(Matrix::normed));
    }

    private ShardedLayer mixer(Mixer mixer, Seed seed) {
        return switch (mixer) {
            case ATTENTION -> ShardedAttention.seeded(modelContext, seed, shape.heads());
            case CONVOLUTION -> new ShardedConvolution(modelContext, seed, shape.heads());
            case GATED_DELTA -> new ShardedGatedDelta(modelContext, seed, shape.heads());
        };
    }

    private ShardedLayer feedForward(FeedForward feedForward, Seed seed) {
        return switch (feedForward) {
            case DENSE ->
                ShardedMlp.seeded(seed, shape.denseWidth(), modelContext.share(Axis.DENSE_TP, shape.denseWidth()));
            case DISPATCHED_EXPERTS ->
                new DispatchedExperts(
                        modelContext,
                        layouts.experts(shape.experts(), SeededArchitecture.TOP_K),
                        new SeededGate(seed, shape.experts()),
                        experts(seed));
            case GATHERED_EXPERTS ->
                new GatheredExperts(
                        new SeededGate(seed, shape.experts()),
                        modelContext.share(Axis.MOE_EP, shape.experts()),
                        experts(seed));
        };
    }

    private List<ShardedMlp> experts(Seed seed) {
        Range own = modelContext.share(Axis.MOE_EP, shape.experts());
        Range units = modelContext.share(Axis.MOE_TP, shape.expertWidth());
        return IntStream.range(own.start(), own.end())
                .mapToObj(expert -> ShardedMlp.seeded(seed.of(expert), shape.expertWidth(), units))
                .toList();
    }

    @Override
    public int layers() {
        return decoder.size();
    }

    @Override
    public int tokens(RequestBatch batch) {
        return batch.mostRows(modelContext.size(Axis.ATTENTION_DP));
    }

    @Override
    public RequestBatch prefillBatch(int step) {
        return new RequestBatch(Phase.PREFILL, step, modelContext.size(Axis.ATTENTION_CP));
    }

    @Override
    public ForwardPass start(RequestBatch batch) {
        int replica = modelContext.index(Axis.ATTENTION_DP);
        BatchStep step = decoder.begin(batch.lengths(replica), 0);
        Matrix input = encoder.map(vision -> vision.encode(batch.input(replica), step.shard()))
                .orElseGet(() -> new Matrix(0, SeededArchitecture.HIDDEN));
        List<UnaryOperator<Matrix>> layers = IntStream.range(0, decoder.size())
                .<UnaryOperator<Matrix>>mapToObj(index -> rows -> decoder.run(index, step, rows))
                .toList();
        return new ForwardPass(batch, replica, step.shard().start(), input, layers);
    }
}
