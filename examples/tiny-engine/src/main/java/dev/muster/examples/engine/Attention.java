package dev.muster.examples.engine;

import static dev.muster.examples.engine.Transformer.HIDDEN;

import dev.muster.Communicator;
import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;

/** Causal self-attention. Each rank has some of the heads, and caches the keys and values of those alone. */
final class Attention {
    private static final int HEADS = 8;
    private static final int HEAD_SIZE = HIDDEN / HEADS;

    private final Matrix toQuery;
    private final Matrix toKey;
    private final Matrix toValue;
    private final ReducingLinear toOutput;
    private final List<double[]> keys = new ArrayList<>();
    private final List<double[]> values = new ArrayList<>();

    Attention(Communicator tp, RandomGenerator checkpoint) {
        if (HEADS % tp.size() != 0) {
            throw new IllegalArgumentException(tp.name() + "=" + tp.size() + " must divide the " + HEADS + " heads");
        }
        toQuery = Matrix.random(HIDDEN, HIDDEN, checkpoint).shardRows(tp);
        toKey = Matrix.random(HIDDEN, HIDDEN, checkpoint).shardRows(tp);
        toValue = Matrix.random(HIDDEN, HIDDEN, checkpoint).shardRows(tp);
        toOutput = new ReducingLinear(Matrix.random(HIDDEN, HIDDEN, checkpoint), tp);
    }

    double[] apply(double[] hidden) {
        double[] query = toQuery.times(hidden);
        keys.add(toKey.times(hidden));
        values.add(toValue.times(hidden));
        double[] mixed = new double[query.length];
        for (int head = 0; head < query.length; head += HEAD_SIZE) {
            attend(query, head, head + HEAD_SIZE, mixed);
        }
        return toOutput.times(mixed);
    }

    private void attend(double[] query, int from, int to, double[] mixed) {
        double total = 0;
        for (int token = 0; token < keys.size(); token++) {
            // Scores are not scaled down: with untrained weights, attention would then be little more than an average.
            double weight = Math.exp(Matrix.dot(query, keys.get(token), from, to));
            total += weight;
            for (int i = from; i < to; i++) {
                mixed[i] += weight * values.get(token)[i];
            }
        }
        for (int i = from; i < to; i++) {
            mixed[i] /= total;
        }
    }

    void clearCache() {
        keys.clear();
        values.clear();
    }
}
