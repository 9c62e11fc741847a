package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.context.Sharding;
import dev.muster.layout.TokenCounts;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;
import java.util.List;

/**
 * One batch as one rank sees it. The tokens of the rank's replica are numbered through its sequences, which are packed
 * back to back. Those that are not yet in the KV cache are the replica's rows.
 *
 * @param lengths the tokens in each sequence
 * @param cached how many of the first tokens are in the KV cache
 * @param shard those of the replica's rows that are in this rank's cp shard
 */
record BatchStep(List<Integer> lengths, int cached, Range shard, TokenCounts counts) {
    static int newRows(List<Integer> lengths, int cached) {
        return lengths.stream().mapToInt(Integer::intValue).sum() - cached;
    }

    int replicaRows() {
        return newRows(lengths, cached);
    }

    /** Returns the number of the token in one of the shard's rows. */
    int token(int row) {
        return cached + shard.start() + row;
    }

    /** Returns the first token of the sequence that a token is in. */
    int sequenceStart(int token) {
        int start = 0;
        for (int length : lengths) {
            if (token < start + length) {
                break;
            }
            start += length;
        }
        return start;
    }

    /** Returns the rows that a rank owns, among those that it holds in the layout of an axis. */
    Range ownedRows(Axis axis, int rank) {
        int first = counts.firstOwnedRow(axis, rank);
        return new Range(first, first + counts.ownedRows(rank));
    }

    /** Returns the same division of the replica's rows as that which gave {@link #shard}. */
    Sharding sharding(int members) {
        return Sharding.contiguous(replicaRows(), members)
                .packed(lengths.stream().mapToLong(Integer::longValue).toArray());
    }
}
