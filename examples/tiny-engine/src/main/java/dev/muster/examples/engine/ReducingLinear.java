package dev.muster.examples.engine;

import dev.muster.Communicator;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;

/** A linear layer whose input is sharded: each rank multiplies its share, and the group adds the products up. */
final class ReducingLinear {
    private final Matrix weights;
    private final Communicator tp;

    ReducingLinear(Matrix whole, Communicator tp) {
        this.weights = whole.shardColumns(tp);
        this.tp = tp;
    }

    /** Returns the whole output, the same on every rank. */
    double[] times(double[] share) {
        double[] output = weights.times(share);
        tp.allReduce(Buffer.wrap(output), ReduceOp.SUM);
        return output;
    }
}
