package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.Communicator;
import dev.muster.mapping.Axis;
import java.util.List;

/** The keys and values of one attention layer, and the attention over them. */
interface KvCache {
    /**
     * Stores a step's keys and values, and returns for each query the values of the tokens that it sees, weighted by the
     * softmax of their scores. All three have this rank's heads side by side in each row.
     */
    Matrix attend(BatchStep step, Matrix queries, Matrix keys, Matrix values);

    /** Returns a cache that has all tokens on this rank, and talks to no other. */
    static KvCache local(AttentionHeads heads) {
        KvShard all = new KvShard(heads, 1, 0);
        return (step, queries, keys, values) -> {
            all.store(step, keys, values);
            return KvShard.merge(List.of(all.attend(step, queries)), heads.size());
        };
    }

    /** Returns a cache for the rank's mapping. Queries stay in their cp shard; keys and values are gathered from all. */
    static KvCache sharded(ModelContext modelContext, AttentionHeads heads) {
        MatrixCollectives collectives = modelContext.collectives();
        Communicator cp = modelContext.group(Axis.ATTENTION_CP);
        KvCache cache = modelContext.size(Axis.ATTENTION_DCP) > 1 ? new DcpKvCache(modelContext, heads) : local(heads);
        return (step, queries, keys, values) -> cache.attend(
                step,
                queries,
                collectives.gather(cp, keys, step.replicaRows()),
                collectives.gather(cp, values, step.replicaRows()));
    }
}
