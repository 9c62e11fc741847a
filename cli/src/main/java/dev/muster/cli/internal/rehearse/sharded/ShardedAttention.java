package dev.muster.cli.internal.rehearse.sharded;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HEAD;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;

import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;

/**
 * This tp rank's heads of causal attention.
 *
 * @param query gives the queries, with any norm and rotation
 * @param key gives the keys likewise
 */
record ShardedAttention(
        ShardedLayer query, ShardedLayer key, UnaryOperator<Matrix> value, UnaryOperator<Matrix> output, KvCache cache)
        implements ShardedLayer {
    /** Returns attention with seeded weights, which has as many KV heads as query heads and no positions. */
    static ShardedAttention seeded(ModelContext modelContext, Seed seed, int heads) {
        Range own = modelContext.share(Axis.ATTENTION_TP, heads).times(HEAD);
        Matrix query = Matrix.weights(seed.of("query"), HIDDEN, Range.all(HIDDEN), own);
        Matrix key = Matrix.weights(seed.of("key"), HIDDEN, Range.all(HIDDEN), own);
        return new ShardedAttention(
                (_, rows) -> rows.times(query),
                (_, rows) -> rows.times(key),
                Matrix.weights(seed.of("value"), HIDDEN, Range.all(HIDDEN), own)::project,
                Matrix.weights(seed.of("output"), heads * HEAD, own, Range.all(HIDDEN))::project,
                KvCache.sharded(modelContext, new AttentionHeads(heads, heads, HEAD, OptionalInt.empty())));
    }

    @Override
    public Matrix partial(BatchStep step, Matrix rows) {
        return output.apply(cache.attend(step, query.partial(step, rows), key.partial(step, rows), value.apply(rows)));
    }
}
