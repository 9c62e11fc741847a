package dev.muster.layout;

import dev.muster.EvenSplit;
import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import java.util.Arrays;
import java.util.List;

/**
 * How many rows every rank has in one step. Immutable, and the same on all ranks, which are named by world rank.
 *
 * <p>Each (dp, cp) shard of attention has its own number of rows. Every row is <em>owned</em> by one of its shard's tp
 * ranks: they take consecutive runs, with the remainder on the lowest. In the layout of an axis, each member of a group
 * holds the rows that all its members own, in group order. The layout of {@link Axis#ATTENTION_TP} is thus the shard.
 */
public final class TokenCounts {
    private final RankMap mapping;
    private final int[] shardRows;

    private TokenCounts(RankMap mapping, int[] shardRows) {
        this.mapping = mapping;
        this.shardRows = shardRows;
    }

    /**
     * Returns counts that all ranks know already; {@link TokenLayouts#exchangeCounts} finds out those that they do not.
     *
     * @param shardRows the rows of each shard, with the cp index varying fastest
     */
    public static TokenCounts of(RankMap mapping, int... shardRows) {
        int dp = mapping.size(Axis.ATTENTION_DP);
        int cp = mapping.size(Axis.ATTENTION_CP);
        int[] rows = shardRows.clone();
        if (rows.length != dp * cp) {
            throw new IllegalArgumentException("attention dp=" + dp + " and cp=" + cp + " need " + dp * cp
                    + " row counts, one for each shard, but there are " + rows.length);
        }
        long total = 0;
        for (int shard = 0; shard < rows.length; shard++) {
            if (rows[shard] < 0) {
                throw new IllegalArgumentException("shard " + shard + " cannot have " + rows[shard] + " rows");
            }
            total += rows[shard];
        }
        if (total > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    "a step has at most " + Integer.MAX_VALUE + " rows, but the shards add up to " + total);
        }
        return new TokenCounts(mapping, rows);
    }

    /** Returns the number of rows that a rank owns. */
    public int ownedRows(int rank) {
        int shard = mapping.index(Axis.ATTENTION_DP, rank) * mapping.size(Axis.ATTENTION_CP)
                + mapping.index(Axis.ATTENTION_CP, rank);
        return (int) EvenSplit.of(shardRows[shard], mapping.size(Axis.ATTENTION_TP))
                .count(mapping.index(Axis.ATTENTION_TP, rank));
    }

    /** Returns the number of rows that a rank holds in the layout of an axis. */
    public int rows(Axis axis, int rank) {
        return ownedBy(mapping.group(axis, rank));
    }

    /** Returns where the rows that a rank owns start among those that it holds in the layout of an axis. */
    public int firstOwnedRow(Axis axis, int rank) {
        return ownedBy(mapping.group(axis, rank).subList(0, mapping.index(axis, rank)));
    }

    private int ownedBy(List<Integer> ranks) {
        return ranks.stream().mapToInt(this::ownedRows).sum();
    }

    RankMap mapping() {
        return mapping;
    }

    @Override
    public String toString() {
        return "TokenCounts" + Arrays.toString(shardRows);
    }
}
