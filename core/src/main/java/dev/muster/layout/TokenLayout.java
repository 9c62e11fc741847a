package dev.muster.layout;

import dev.muster.Communicator;
import dev.muster.Operations;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Layer;
import dev.muster.mapping.RankMap;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.ReduceOp;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Moves rows between attention and a dense or MoE layer, from {@link TokenLayouts#layout}.
 *
 * <p>A sharded layer leaves a partial sum of each of its rows on every member of its group. A move adds those up, once
 * for each row, and gives the sums to all members of the next layer's group. Where the two groups coincide that is an
 * all-reduce. Elsewhere it is a reduce-scatter to the rows' {@linkplain TokenCounts owners} and an all-gather, so the
 * groups need not nest.
 *
 * <p>All ranks make every move, with the same counts. Rows start at the beginning of a buffer, which may be longer than
 * they need. The source is left as it is, and may not overlap the destination. A move allocates no buffer, and has
 * finished when it returns, unless it is made through {@link #on}. One thread at a time uses a layout and its views.
 */
public final class TokenLayout {
    private final RowFormat format;
    private final RankMap mapping;
    private final Side attention;
    private final Side layer;
    private final boolean coincide;
    private final @Nullable DeviceStream stream;

    TokenLayout(RowFormat format, RankMap mapping, Communicator attention, Communicator layer) {
        this.format = format;
        this.mapping = mapping;
        this.attention = new Side(attention);
        this.layer = new Side(layer);
        coincide = attention.members().equals(layer.members());
        stream = null;
    }

    private TokenLayout(TokenLayout plain, DeviceStream stream) {
        format = plain.format;
        mapping = plain.mapping;
        attention = plain.attention;
        layer = plain.layer;
        coincide = plain.coincide;
        this.stream = stream;
    }

    /** Returns a view whose moves are only enqueued on a stream. */
    public TokenLayout on(DeviceStream stream) {
        return new TokenLayout(this, format.check(stream));
    }

    /**
     * Sums attention's output and hands it to the layer.
     *
     * @param partial this rank's part of the sum of each row of its shard
     * @param rows gets the whole rows that this rank {@linkplain TokenCounts#rows holds} in the layer
     */
    public void fromAttention(TokenCounts counts, Buffer partial, Buffer rows) {
        move(counts, attention, partial, layer, rows);
    }

    /**
     * Sums the layer's output and hands it to attention.
     *
     * @param partial this rank's part of the sum of each row that it holds in the layer
     * @param rows gets the whole rows of this rank's shard
     */
    public void toAttention(TokenCounts counts, Buffer partial, Buffer rows) {
        move(counts, layer, partial, attention, rows);
    }

    private void move(TokenCounts counts, Side from, Buffer partial, Side to, Buffer rows) {
        checkMapping(counts.mapping());
        from.measure(counts);
        to.measure(counts);
        format.checkMove(partial, from.rows, rows, to.rows);
        if (coincide) {
            calls(from).allReduce(partial, 0, rows, 0, format.elements(to.rows), ReduceOp.SUM);
        } else {
            // The reduce-scatter writes its sums where the in-place all-gather reads them, so no buffer is needed
            // between the two.
            calls(from).reduceScatter(partial, 0, rows, to.ownOffset, from.elements, ReduceOp.SUM);
            calls(to).allGather(rows, to.ownOffset, rows, 0, to.elements);
        }
    }

    @SuppressWarnings("ReferenceEquality") // The usual case, which spares the comparison.
    private void checkMapping(RankMap other) {
        if (other == mapping) {
            return;
        }
        for (Axis axis : Layer.ATTENTION.axes()) {
            if (other.size(axis) != mapping.size(axis)) {
                throw new IllegalArgumentException("the counts are for " + axis.key() + "=" + other.size(axis)
                        + ", but this rank's mapping has " + mapping.size(axis) + "; make them from Rank.mapping()");
            }
        }
    }

    private Operations calls(Side side) {
        return stream == null ? side.group : side.group.on(stream);
    }

    /**
     * The source or destination group of a move, with its members' blocks. The blocks are kept for the last counts,
     * which serve all layers of a step.
     */
    private final class Side {
        final Communicator group;
        final long[] elements;
        int rows;
        long ownOffset;
        private @Nullable TokenCounts measured;

        Side(Communicator group) {
            this.group = group;
            elements = new long[group.size()];
        }

        void measure(TokenCounts counts) {
            if (counts.equals(measured)) {
                return;
            }
            List<Integer> members = group.members();
            rows = 0;
            for (int member = 0; member < elements.length; member++) {
                if (member == group.rank()) {
                    ownOffset = format.elements(rows);
                }
                int owned = counts.ownedRows(members.get(member));
                elements[member] = format.elements(owned);
                rows += owned;
            }
            measured = counts;
        }
    }
}
