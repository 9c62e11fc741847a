package dev.muster.cli.internal.rehearse.sharded;

import java.util.ArrayList;
import java.util.List;

/**
 * The keys and values of every n-th token, and the attention over those alone.
 *
 * <p>Such partial attention has, for each head, the weighted values followed by the logarithm of the softmax's
 * denominator. That is enough to {@linkplain #merge merge} the results of all n shards.
 */
final class KvShard {
    private final AttentionHeads heads;
    private final int shards;
    private final int shard;
    private final List<Entry> entries = new ArrayList<>();

    private record Entry(int token, Matrix key, Matrix value) {}

    KvShard(AttentionHeads heads, int shards, int shard) {
        this.heads = heads;
        this.shards = shards;
        this.shard = shard;
    }

    /** Keeps this shard's part of the replica's rows, and forgets whatever the step does not count as cached. */
    void store(BatchStep step, Matrix keys, Matrix values) {
        entries.removeIf(entry -> entry.token >= step.cached());
        for (int row = 0; row < keys.rows; row++) {
            int token = step.cached() + row;
            if (token % shards == shard) {
                entries.add(new Entry(token, keys.row(row), values.row(row)));
            }
        }
    }

    /** Returns the partial attention of queries whose heads share the stored heads equally, in order. */
    Matrix attend(BatchStep step, Matrix queries) {
        int size = heads.size();
        int queryHeads = queries.columns / size;
        Matrix result = new Matrix(queries.rows, queryHeads * (size + 1));
        for (int row = 0; row < queries.rows; row++) {
            List<Entry> visible = visible(step, step.token(row));
            for (int head = 0; head < queryHeads; head++) {
                int kvHead = visible.isEmpty() ? 0 : head * (visible.getFirst().key.columns / size) / queryHeads;
                float[] weights = new float[visible.size()];
                for (int i = 0; i < weights.length; i++) {
                    Matrix key = visible.get(i).key;
                    float score = 0;
                    for (int j = 0; j < size; j++) {
                        score += queries.get(row, head * size + j) * key.get(0, kvHead * size + j);
                    }
                    weights[i] = (float) (score / Math.sqrt(size));
                }
                int first = head * (size + 1);
                result.set(row, first + size, Softmax.apply(weights));
                for (int i = 0; i < weights.length; i++) {
                    Matrix value = visible.get(i).value;
                    for (int j = 0; j < size; j++) {
                        result.add(row, first + j, weights[i] * value.get(0, kvHead * size + j));
                    }
                }
            }
        }
        return result;
    }

    private List<Entry> visible(BatchStep step, int token) {
        int first =
                Math.max(step.sequenceStart(token), token + 1 - heads.window().orElse(Integer.MAX_VALUE));
        return entries.stream()
                .filter(entry -> entry.token >= first && entry.token <= token)
                .toList();
    }

    /** Returns the attention over all tokens, from the partial attention of the same queries on each shard. */
    static Matrix merge(List<Matrix> partials, int size) {
        int heads = partials.getFirst().columns / (size + 1);
        Matrix merged = new Matrix(partials.getFirst().rows, heads * size);
        float[] weights = new float[partials.size()];
        for (int row = 0; row < merged.rows; row++) {
            for (int head = 0; head < heads; head++) {
                int first = head * (size + 1);
                for (int i = 0; i < weights.length; i++) {
                    weights[i] = partials.get(i).get(row, first + size);
                }
                Softmax.apply(weights);
                for (int i = 0; i < weights.length; i++) {
                    for (int j = 0; j < size; j++) {
                        merged.add(
                                row,
                                head * size + j,
                                weights[i] * partials.get(i).get(row, first + j));
                    }
                }
            }
        }
        return merged;
    }
}
