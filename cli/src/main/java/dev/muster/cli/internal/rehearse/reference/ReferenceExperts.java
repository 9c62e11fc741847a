package dev.muster.cli.internal.rehearse.reference;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.TOP_K;

import dev.muster.cli.internal.rehearse.model.Seed;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** A mixture of experts, each weighted by the tanh of its score's lead over the best that is not among the top k. */
final class ReferenceExperts implements ReferenceLayer {
    private final ReferenceLinear gate;
    private final List<ReferenceMlp> experts;

    ReferenceExperts(Seed seed, int count, int width) {
        gate = new ReferenceLinear(seed.of("gate"), HIDDEN, count);
        experts = IntStream.range(0, count)
                .mapToObj(expert -> new ReferenceMlp(seed.of(expert), width))
                .toList();
    }

    @Override
    public double[][] apply(double[][] sequence) {
        return Arrays.stream(sequence).map(this::mix).toArray(double[][]::new);
    }

    private double[] mix(double[] token) {
        double[] scores = gate.apply(token);
        double cutoff = Arrays.stream(scores).sorted().toArray()[scores.length - 1 - TOP_K];
        double[] sum = new double[HIDDEN];
        for (int expert = 0; expert < scores.length; expert++) {
            if (scores[expert] > cutoff) {
                double[] output = experts.get(expert).apply(token);
                for (int i = 0; i < HIDDEN; i++) {
                    sum[i] += Math.tanh(scores[expert] - cutoff) * output[i];
                }
            }
        }
        return sum;
    }
}
