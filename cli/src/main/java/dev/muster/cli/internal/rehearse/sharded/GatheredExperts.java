package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.model.Range;
import java.util.List;

/**
 * Experts in the layout of moe tp_ep: a rank has all rows of that group, and adds what its own experts make of them.
 *
 * @param own the ids of this rank's experts
 */
record GatheredExperts(ExpertGate gate, Range own, List<ShardedMlp> experts) implements ShardedLayer {
    @Override
    public Matrix partial(BatchStep step, Matrix rows) {
        ExpertGate.Choices choices = gate.choose(step, rows);
        Matrix sum = new Matrix(rows.rows, rows.columns);
        for (int choice = 0; choice < choices.experts().length; choice++) {
            int expert = choices.experts()[choice];
            if (own.contains(expert)) {
                int row = choice / (choices.experts().length / rows.rows);
                Matrix result = experts.get(expert - own.start()).partial(rows.row(row));
                sum.addToRow(row, choices.weights()[choice], result, 0);
            }
        }
        return sum;
    }
}
