package dev.muster.cli.internal.rehearse.sharded;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.TOP_K;

import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.model.Range;

/**
 * The gate of the seeded transformer.
 *
 * <p>An expert's weight grows with its lead over the best that was not chosen, from zero at a tie. So where rounding
 * makes this and the reference choose differently, their outputs differ by no more than that rounding.
 */
final class SeededGate implements ExpertGate {
    private final Matrix weights;

    SeededGate(Seed seed, int experts) {
        weights = Matrix.weights(seed.of("gate"), HIDDEN, Range.all(HIDDEN), Range.all(experts));
    }

    @Override
    public Choices choose(BatchStep step, Matrix rows) {
        return top(rows.times(weights));
    }

    /** Chooses by scores, which it uses up. */
    static Choices top(Matrix scores) {
        Choices choices = new Choices(new int[scores.rows * TOP_K], new float[scores.rows * TOP_K]);
        for (int row = 0; row < scores.rows; row++) {
            for (int choice = row * TOP_K; choice < (row + 1) * TOP_K; choice++) {
                int expert = best(scores, row);
                choices.experts()[choice] = expert;
                choices.weights()[choice] = scores.get(row, expert);
                scores.set(row, expert, Float.NEGATIVE_INFINITY);
            }
            float cutoff = scores.get(row, best(scores, row));
            for (int choice = row * TOP_K; choice < (row + 1) * TOP_K; choice++) {
                choices.weights()[choice] = (float) Math.tanh(choices.weights()[choice] - cutoff);
            }
        }
        return choices;
    }

    private static int best(Matrix scores, int row) {
        int best = 0;
        for (int expert = 1; expert < scores.columns; expert++) {
            if (scores.get(row, expert) > scores.get(row, best)) {
                best = expert;
            }
        }
        return best;
    }
}
