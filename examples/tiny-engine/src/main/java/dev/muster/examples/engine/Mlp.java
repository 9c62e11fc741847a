package dev.muster.examples.engine;

import static dev.muster.examples.engine.Transformer.HIDDEN;

import dev.muster.Communicator;
import java.util.Arrays;
import java.util.random.RandomGenerator;

/** A feed-forward layer. Each rank has some of its inner units. */
final class Mlp {
    private static final int INNER = 4 * HIDDEN;

    private final Matrix up;
    private final ReducingLinear down;

    Mlp(Communicator tp, RandomGenerator checkpoint) {
        up = Matrix.random(INNER, HIDDEN, checkpoint).shardRows(tp);
        down = new ReducingLinear(Matrix.random(HIDDEN, INNER, checkpoint), tp);
    }

    double[] apply(double[] hidden) {
        return down.times(Arrays.stream(up.times(hidden)).map(Mlp::silu).toArray());
    }

    private static double silu(double x) {
        return x / (1 + Math.exp(-x));
    }
}
