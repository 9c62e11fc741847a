package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.cli.internal.rehearse.model.OutputRows;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.function.UnaryOperator;

/** A batch on its way through a model, which may stop between layers. One thread at a time uses it. */
public final class ForwardPass {
    private final RequestBatch batch;
    private final int replica;
    private final int firstRow;
    private final Queue<UnaryOperator<Matrix>> layers;
    private Matrix rows;

    ForwardPass(RequestBatch batch, int replica, int firstRow, Matrix rows, List<UnaryOperator<Matrix>> layers) {
        this.batch = batch;
        this.replica = replica;
        this.firstRow = firstRow;
        this.rows = rows;
        this.layers = new ArrayDeque<>(layers);
    }

    /** Runs the next layers. */
    public void advance(int count) {
        for (int i = 0; i < count; i++) {
            rows = layers.remove().apply(rows);
        }
    }

    /** Runs the layers that are left, and returns this rank's rows. */
    public OutputRows finish() {
        advance(layers.size());
        return new OutputRows(batch, replica, firstRow, rows.values);
    }
}
