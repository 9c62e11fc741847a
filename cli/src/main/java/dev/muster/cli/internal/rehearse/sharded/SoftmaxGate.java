package dev.muster.cli.internal.rehearse.sharded;

import static java.util.stream.Collectors.toSet;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * A checkpoint's gate, which weights the top k experts by the softmax of their scores.
 *
 * @param normalized whether the softmax is over the chosen experts alone, rather than over all
 */
record SoftmaxGate(UnaryOperator<Matrix> router, int topK, boolean normalized) implements ExpertGate {
    /** The difference below which two scores count as tied, since rounding may order them either way. */
    private static final double TIE = 1e-4;

    @Override
    public Choices choose(BatchStep step, Matrix rows) {
        Matrix scores = router.apply(rows);
        return weigh(scores, top(scores));
    }

    /** Chooses as another run did for each row where the two differ only by a tie, and else by the scores. */
    Choices chooseLike(Matrix rows, int[] earlier) {
        Matrix scores = router.apply(rows);
        int[] experts = top(scores);
        for (int row = 0; row < scores.rows; row++) {
            if (isTop(scores.row(row).values, Arrays.copyOfRange(earlier, row * topK, (row + 1) * topK))) {
                System.arraycopy(earlier, row * topK, experts, row * topK, topK);
            }
        }
        return weigh(scores, experts);
    }

    /** Returns whether these are k experts of which no other has a clearly higher score. */
    private boolean isTop(float[] scores, int[] experts) {
        Set<Integer> chosen = Arrays.stream(experts)
                .filter(expert -> expert >= 0 && expert < scores.length)
                .boxed()
                .collect(toSet());
        double lowest =
                chosen.stream().mapToDouble(expert -> scores[expert]).min().orElse(0);
        double limit = lowest + TIE * Math.max(1, Math.abs(lowest));
        return chosen.size() == topK
                && IntStream.range(0, scores.length)
                        .allMatch(other -> chosen.contains(other) || scores[other] <= limit);
    }

    private int[] top(Matrix scores) {
        return IntStream.range(0, scores.rows)
                .flatMap(row -> IntStream.range(0, scores.columns)
                        .boxed()
                        .sorted(Comparator.comparingDouble(expert -> -scores.get(row, expert)))
                        .limit(topK)
                        .mapToInt(Integer::intValue))
                .toArray();
    }

    private Choices weigh(Matrix scores, int[] experts) {
        float[] weights = new float[experts.length];
        for (int row = 0; row < scores.rows; row++) {
            float[] all = scores.row(row).values;
            Softmax.apply(all);
            double chosen = Arrays.stream(experts, row * topK, (row + 1) * topK)
                    .mapToDouble(expert -> all[expert])
                    .sum();
            for (int choice = row * topK; choice < (row + 1) * topK; choice++) {
                weights[choice] = (float) (all[experts[choice]] / (normalized ? chosen : 1));
            }
        }
        return new Choices(experts, weights);
    }
}
