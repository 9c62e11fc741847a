package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.cli.internal.rehearse.model.Architecture;
import dev.muster.cli.internal.rehearse.model.Architecture.FeedForward;
import dev.muster.cli.internal.rehearse.model.Architecture.Mixer;
import dev.muster.cli.internal.rehearse.model.Batch;
import dev.muster.cli.internal.rehearse.model.Batch.Phase;
import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.layout.TokenCounts;
import dev.muster.layout.TokenLayout;
import dev.muster.layout.TokenLayouts;
import dev.muster.mapping.Axis;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The transformer, sharded by the rank's mapping. Between blocks the rows are in attention's layout. */
public final class ShardedTransformer implements ShardedModel {
    private final Site site;
    private final Architecture shape;
    private final TokenLayouts layouts;
    private final VisionEncoder encoder;
    private final List<Block> blocks;

    private record Block(Layer mixer, Axis axis, TokenLayout layout, Layer feedForward) {}

    /** Generates this rank's weights and forms its groups. */
    public ShardedTransformer(Site site, Architecture shape) {
        this.site = site;
        this.shape = shape;
        layouts = site.layouts();
        encoder = new VisionEncoder(site, Architecture.SEED.of("vision"), shape.visionWidth());
        blocks = IntStream.range(0, shape.blocks().size()).mapToObj(this::block).toList();
    }

    private Block block(int index) {
        Architecture.Block block = shape.blocks().get(index);
        Axis axis = switch (block.feedForward()) {
            case DENSE -> Axis.DENSE_TP;
            case DISPATCHED_EXPERTS -> Axis.MOE_TP;
            case GATHERED_EXPERTS -> Axis.MOE_TP_EP;
        };
        return new Block(
                mixer(block.mixer(), Architecture.mixerSeed(index)),
                axis,
                layouts.layout(axis),
                feedForward(block.feedForward(), Architecture.feedForwardSeed(index)));
    }

    private Layer mixer(Mixer mixer, Seed seed) {
        return switch (mixer) {
            case ATTENTION -> new Attention(site, seed, shape.heads());
            case CONVOLUTION -> new Convolution(site, seed, shape.heads());
            case GATED_DELTA -> new GatedDelta(site, seed, shape.heads());
        };
    }

    private Layer feedForward(FeedForward feedForward, Seed seed) {
        return switch (feedForward) {
            case DENSE -> new Mlp(seed, shape.denseWidth(), site.share(Axis.DENSE_TP, shape.denseWidth()));
            case DISPATCHED_EXPERTS ->
                new DispatchedExperts(site, layouts.experts(shape.experts(), Architecture.TOP_K), seed, shape);
            case GATHERED_EXPERTS -> new GatheredExperts(site, seed, shape);
        };
    }

    @Override
    public int layers() {
        return blocks.size();
    }

    @Override
    public int tokens(Batch batch) {
        return batch.mostRows(site.rank().mapping().size(Axis.ATTENTION_DP));
    }

    @Override
    public Batch prefillBatch(int step) {
        return new Batch(Phase.PREFILL, step, site.rank().mapping().size(Axis.ATTENTION_CP));
    }

    @Override
    public Pass start(Batch batch) {
        int replica = site.index(Axis.ATTENTION_DP);
        Range shard = site.share(Axis.ATTENTION_CP, batch.rows(replica));
        Step step = new Step(batch.lengths(replica), shard, layouts.exchangeCounts(shard.count()));
        List<UnaryOperator<Matrix>> layers = blocks.stream()
                .<UnaryOperator<Matrix>>map(block -> rows -> run(block, step, rows))
                .toList();
        return new Pass(batch, replica, shard.first(), encoder.encode(batch.input(replica), shard), layers);
    }

    private Matrix run(Block block, Step step, Matrix rows) {
        TokenCounts counts = step.counts();
        int heldRows = counts.rows(block.axis(), site.rank().worldRank());
        Matrix mixed = partial(block.mixer(), Axis.ATTENTION_TP, step, rows);
        Matrix held =
                site.wire().call(mixed, heldRows, (from, to) -> block.layout().fromAttention(counts, from, to));
        Matrix fed = partial(block.feedForward(), block.axis(), step, held);
        return site.wire().call(fed, rows.rows, (from, to) -> block.layout().toAttention(counts, from, to));
    }

    /** Runs a layer. Each row's owner alone adds the residual, so that the group's sum has it once. */
    private Matrix partial(Layer layer, Axis axis, Step step, Matrix rows) {
        int rank = site.rank().worldRank();
        Matrix partial = layer.partial(step, rows.normed());
        partial.add(
                rows,
                new Range(step.counts().firstOwnedRow(axis, rank), step.counts().ownedRows(rank)));
        return partial;
    }
}
