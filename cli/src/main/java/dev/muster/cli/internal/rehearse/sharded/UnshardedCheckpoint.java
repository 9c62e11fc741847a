package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.Plan;
import dev.muster.layout.TokenCounts;
import dev.muster.model.Checkpoint;
import dev.muster.model.LoadedTensor;
import dev.muster.model.Model;
import dev.muster.model.Range;
import dev.muster.model.Share;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * A checkpoint's whole model on one rank, with no communication. It takes all tokens of a sequence through one layer at a
 * time, and has only that layer's weights loaded, so the model need not fit in memory.
 */
public final class UnshardedCheckpoint {
    private final Model model;
    private final Path folder;
    private final Share whole;
    private final ExpertLog expertLog;
    private final BatchStep step;
    private final Matrix rows;

    /** Embeds a sequence. */
    public UnshardedCheckpoint(Model model, Path folder, int[] tokens, ExpertLog expertLog) {
        this.model = model;
        this.folder = folder;
        this.expertLog = expertLog;
        Plan alone = Plan.builder().worldSize(1).build();
        whole = model.share(alone, 0);
        TokenCounts counts = TokenCounts.of(alone.mapping().orElseThrow(), tokens.length);
        step = new BatchStep(List.of(tokens.length), 0, Range.all(tokens.length), counts);
        rows = new Matrix(tokens.length, model.hiddenSize());
        withLayers(layers -> {
            LoadedTensor embedding = layers.embedding();
            for (int row = 0; row < tokens.length; row++) {
                embedding.readRow(tokens[row], rows.values, row * rows.columns);
            }
        });
    }

    /** Runs a layer; they are to be run in order. */
    public void run(int layer) {
        withLayers(layers -> {
            addResidual(layers.attention(layer, KvCache::local));
            addResidual(layers.feedForward(
                    layer,
                    (_, gate, experts) ->
                            new GatheredExperts(expertLog.replaying(layer, gate), whole.experts(), experts)));
        });
    }

    private void addResidual(ShardedLayer layer) {
        rows.add(layer.partial(step, rows), Range.all(rows.rows));
    }

    /** After the last layer, gives an action the logits that follow each token from {@code first} on, in order. */
    public void forEachLogits(int first, Consumer<float[]> action) {
        withLayers(layers -> {
            UnaryOperator<Matrix> head = layers.head();
            for (int row = first; row < rows.rows; row++) {
                action.accept(head.apply(rows.row(row)).values);
            }
        });
    }

    private void withLayers(Consumer<CheckpointLayers> action) {
        try (Checkpoint checkpoint = Checkpoint.open(folder)) {
            action.accept(new CheckpointLayers(model, whole, checkpoint));
        }
    }
}
