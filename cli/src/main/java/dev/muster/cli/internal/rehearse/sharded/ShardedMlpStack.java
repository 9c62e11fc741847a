package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.Communicator;
import dev.muster.cli.internal.rehearse.model.MlpStack;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.RequestBatch.Phase;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.model.Range;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** A stage's model, sharded over the stage's TP group. */
public final class ShardedMlpStack implements ShardedModel {
    private final MatrixCollectives collectives;
    private final Communicator tp;
    private final int replica;
    private final List<UnaryOperator<Matrix>> layers;

    /** Generates this rank's weights and forms its group. */
    public ShardedMlpStack(ModelContext modelContext, MlpStack stack) {
        collectives = modelContext.collectives();
        tp = modelContext.stageGroup(stack.stage());
        replica = modelContext.rank().process().replica().orElse(0);
        Range units = Range.part(stack.width(), tp.size(), tp.rank());
        layers = IntStream.range(0, MlpStack.LAYERS)
                .mapToObj(layer -> ShardedMlp.seeded(stack.seed(layer), stack.width(), units))
                .<UnaryOperator<Matrix>>map(mlp -> rows -> run(mlp, rows))
                .toList();
    }

    private Matrix run(ShardedMlp mlp, Matrix rows) {
        Matrix sum = collectives.sum(tp, mlp.partial(rows.normed()));
        sum.add(rows, Range.all(rows.rows));
        return sum;
    }

    @Override
    public int layers() {
        return layers.size();
    }

    @Override
    public int tokens(RequestBatch batch) {
        return batch.rows(replica);
    }

    @Override
    public RequestBatch prefillBatch(int step) {
        return new RequestBatch(Phase.PREFILL, step, 1);
    }

    @Override
    public ForwardPass start(RequestBatch batch) {
        Matrix rows =
                Matrix.of(batch.input(replica), Range.all(batch.rows(replica)), Range.all(SeededArchitecture.HIDDEN));
        return new ForwardPass(batch, replica, 0, rows, layers);
    }
}
