package dev.muster.cli.internal.rehearse.sharded;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;

import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.model.Range;
import java.util.function.UnaryOperator;

/**
 * Some of an MLP's inner units.
 *
 * @param up gives the units' activations
 * @param down gives what they add to the output
 */
record ShardedMlp(UnaryOperator<Matrix> up, UnaryOperator<Matrix> down) implements ShardedLayer {
    /** Returns some units of an MLP with seeded weights and SiLU. */
    static ShardedMlp seeded(Seed seed, int width, Range units) {
        Matrix up = Matrix.weights(seed.of("up"), HIDDEN, Range.all(HIDDEN), units);
        Matrix down = Matrix.weights(seed.of("down"), width, units, Range.all(HIDDEN));
        return new ShardedMlp(rows -> rows.times(up).map(ShardedMlp::silu), down::project);
    }

    /** Returns a SwiGLU MLP. */
    static ShardedMlp gated(UnaryOperator<Matrix> gate, UnaryOperator<Matrix> up, UnaryOperator<Matrix> down) {
        return new ShardedMlp(rows -> gate.apply(rows).map(ShardedMlp::silu).scaledBy(up.apply(rows).values), down);
    }

    private static double silu(double x) {
        return x / (1 + Math.exp(-x));
    }

    Matrix partial(Matrix rows) {
        return down.apply(up.apply(rows));
    }

    @Override
    public Matrix partial(BatchStep step, Matrix rows) {
        return partial(rows);
    }
}
