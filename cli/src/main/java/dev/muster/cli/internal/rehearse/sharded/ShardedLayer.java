package dev.muster.cli.internal.rehearse.sharded;

import java.util.function.UnaryOperator;

/** One rank's share of a layer. */
interface ShardedLayer {
    /** Returns what this rank adds to the output for each row that it holds; the layer's group sums those. */
    Matrix partial(BatchStep step, Matrix rows);

    /** Returns a layer that applies a norm, and then this one. */
    default ShardedLayer after(UnaryOperator<Matrix> norm) {
        return (step, rows) -> partial(step, norm.apply(rows));
    }
}
