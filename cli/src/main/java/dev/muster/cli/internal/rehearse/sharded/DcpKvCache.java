package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.Communicator;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A KV cache whose tokens are dealt round-robin over a dcp group. Each member attends to its own tokens with the queries
 * of all members, and gives each the partial result for its heads.
 *
 * <p>Where the members have the same KV head, as engines require, each keeps its part of the keys and values that it
 * computed itself. Otherwise it gathers those of the others too.
 */
final class DcpKvCache implements KvCache {
    private final MatrixCollectives collectives;
    private final Communicator dcp;
    private final AttentionHeads heads;
    private final boolean sameKvHead;

    /** By member, its number of query heads. */
    private final int[] queryHeads;

    /** By member, this rank's tokens of that member's KV heads. */
    private final List<KvShard> shards;

    DcpKvCache(ModelContext modelContext, AttentionHeads heads) {
        this.heads = heads;
        collectives = modelContext.collectives();
        dcp = modelContext.group(Axis.ATTENTION_DCP);
        int tp = modelContext.size(Axis.ATTENTION_TP);
        int firstInTp = modelContext.index(Axis.ATTENTION_TP) - dcp.rank();
        sameKvHead = tp % (heads.kv() * dcp.size()) == 0;
        queryHeads = new int[dcp.size()];
        Arrays.setAll(
                queryHeads,
                member -> Range.part(heads.query(), tp, firstInTp + member).size());
        Supplier<KvShard> shard = () -> new KvShard(heads, dcp.size(), dcp.rank());
        shards = sameKvHead
                ? Collections.nCopies(dcp.size(), shard.get())
                : Stream.generate(shard).limit(dcp.size()).toList();
    }

    @Override
    public Matrix attend(BatchStep step, Matrix queries, Matrix keys, Matrix values) {
        store(step, keys, values);
        List<Matrix> allQueries = gather(queries);
        List<Matrix> partials = IntStream.range(0, dcp.size())
                .mapToObj(member -> shards.get(member).attend(step, allQueries.get(member)))
                .toList();
        return KvShard.merge(collectives.allToAll(dcp, partials), heads.size());
    }

    private void store(BatchStep step, Matrix keys, Matrix values) {
        if (sameKvHead) {
            shards.getFirst().store(step, keys, values);
            return;
        }
        List<Matrix> allKeys = gather(keys);
        List<Matrix> allValues = gather(values);
        for (int member = 0; member < dcp.size(); member++) {
            shards.get(member).store(step, allKeys.get(member), allValues.get(member));
        }
    }

    /** Returns each member's matrix. Their widths are in proportion to the members' query heads. */
    private List<Matrix> gather(Matrix own) {
        return collectives.gatherColumns(dcp, own, member -> own.columns * queryHeads[member] / queryHeads[dcp.rank()]);
    }
}
