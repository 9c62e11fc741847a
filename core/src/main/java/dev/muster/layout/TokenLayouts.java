package dev.muster.layout;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Layer;
import dev.muster.mapping.RankMap;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where one rank gets the means to move its {@code [tokens, hidden]} rows between layers that group the ranks
 * differently.
 *
 * {@snippet :
 * TokenLayouts layouts = TokenLayouts.builder(rank, DataType.BF16, 4096).build();
 * TokenLayout dense = layouts.layout(Axis.DENSE_TP);
 *
 * TokenCounts counts = layouts.exchangeCounts(rowsOfThisShard); // once a step
 * dense.fromAttention(counts, attentionOutput, mlpInput);
 * dense.toAttention(counts, mlpOutput, attentionInput);
 * }
 *
 * <p>Every method here is collective: all ranks call the same ones in the same order, also those that have no rows.
 * This object and all that it makes share communicators, so one thread at a time uses them. The rank owns those
 * communicators. With pp, each stage has layouts of its own, and "all ranks" are those of one stage.
 */
public final class TokenLayouts {
    private final Rank rank;
    private final RankMap mapping;
    private final RowFormat format;
    private final String prefix;
    private final @Nullable ExpertKernels kernels;

    /** The row count that each rank of this pp stage gave, in the order of attention's grid. */
    private final int[] stated;

    private final Buffer statedBuffer;

    private TokenLayouts(Builder builder) {
        rank = builder.rank;
        mapping = rank.mapping();
        format = new RowFormat(builder.kind, builder.type, builder.hidden);
        prefix = builder.prefix;
        kernels = builder.kernels;
        stated = new int[mapping.worldSize() / mapping.size(Axis.PP)];
        statedBuffer = Buffer.wrap(stated);
    }

    /** Returns a builder for rows of {@code hidden} elements of a floating-point type. */
    public static Builder builder(Rank rank, DataType type, int hidden) {
        return new Builder(rank, type, hidden);
    }

    /**
     * Tells all ranks how many rows this rank's (dp, cp) shard has, and returns the counts of all shards. The counts
     * travel in host memory, wherever the rows are.
     *
     * @throws IllegalArgumentException on every rank, if a count is negative or the tp ranks of a shard disagree
     */
    public TokenCounts exchangeCounts(int shardRows) {
        List<Axis> axes = Layer.ATTENTION.axes();
        int start = 0;
        for (Axis axis : axes.reversed()) {
            start = start * mapping.size(axis) + mapping.index(axis, rank.worldRank());
        }
        stated[start] = shardRows;
        // Gathering one axis at a time, a rank receives from tp + cp + dp peers and not from their product.
        int known = 1;
        for (Axis axis : axes) {
            int own = start;
            start -= mapping.index(axis, rank.worldRank()) * known;
            if (mapping.size(axis) > 1) {
                group(axis, MemoryKind.HOST).allGather(statedBuffer, own, statedBuffer, start, known);
            }
            known *= mapping.size(axis);
        }
        int[] rows = new int[stated.length / mapping.size(Axis.ATTENTION_TP)];
        Arrays.setAll(rows, this::agreedRows);
        return TokenCounts.of(mapping, rows);
    }

    private int agreedRows(int shard) {
        int tp = mapping.size(Axis.ATTENTION_TP);
        int first = shard * tp;
        for (int cell = first + 1; cell < first + tp; cell++) {
            if (stated[cell] != stated[first]) {
                int earlierShards = mapping.index(Axis.PP, rank.worldRank()) * stated.length / tp;
                throw new IllegalArgumentException("the ranks "
                        + mapping.groups(Axis.ATTENTION_TP).get(earlierShards + shard)
                        + " are one attention tp group, but say that it has "
                        + Arrays.toString(Arrays.copyOfRange(stated, first, first + tp))
                        + " rows; each gives the rows of the whole shard");
            }
        }
        return stated[first];
    }

    /**
     * Forms the groups between attention and the layout of an axis.
     *
     * @param axis {@link Axis#DENSE_TP} for a dense layer; {@link Axis#MOE_TP} for experts that rows are {@linkplain
     *     #experts dispatched} to; {@link Axis#MOE_TP_EP} for experts that each pick their rows from all of them
     */
    public TokenLayout layout(Axis axis) {
        if (axis != Axis.DENSE_TP && axis != Axis.MOE_TP && axis != Axis.MOE_TP_EP) {
            throw new IllegalArgumentException("no layer sums its output over " + axis.key()
                    + "; the layouts are those of DENSE_TP, MOE_TP and MOE_TP_EP");
        }
        Communicator attention = group(Axis.ATTENTION_TP, format.kind());
        return new TokenLayout(format, mapping, attention, group(axis, format.kind()));
    }

    /**
     * Forms the ep group, over which {@code experts} experts are spread and each row goes to {@code topK} of them.
     * Layers with the same two numbers can share the result.
     *
     * @throws IllegalStateException if the rows are not in host memory and there are no {@linkplain Builder#kernels
     *     kernels}
     */
    public ExpertExchange experts(int experts, int topK) {
        if (topK < 1 || topK > experts) {
            throw new IllegalArgumentException("topK=" + topK + " must be from 1 to the number of experts, " + experts);
        }
        if (kernels == null && format.kind() != MemoryKind.HOST) {
            throw new IllegalStateException("Muster permutes and combines rows only in host memory; for "
                    + format.kind() + " memory, give the engine's ExpertKernels to the builder");
        }
        ExpertRouter router = new ExpertRouter(group(Axis.MOE_EP, MemoryKind.HOST), experts, topK, format);
        ExpertTransport transport = new ExpertTransport(
                format,
                group(Axis.MOE_EP, format.kind()),
                rank.device(format.kind()),
                kernels == null ? new HostKernels() : kernels);
        return new ExpertExchange(router, transport, format, null);
    }

    private Communicator group(Axis axis, MemoryKind kind) {
        return rank.group(prefix + axis.key(), mapping.group(axis, rank.worldRank()), kind);
    }

    /** Collects options, which are the same on all ranks. Not safe for concurrent use. */
    public static final class Builder {
        private final Rank rank;
        private final DataType type;
        private final int hidden;
        private MemoryKind kind = MemoryKind.HOST;
        private String prefix = "";
        private @Nullable ExpertKernels kernels;

        private Builder(Rank rank, DataType type, int hidden) {
            if (!type.isFloatingPoint() || hidden < 1) {
                throw new IllegalArgumentException(
                        "a row is one or more floating-point elements, not " + hidden + " of " + type);
            }
            this.rank = rank;
            this.type = type;
            this.hidden = hidden;
        }

        /** Sets where the rows are; in host memory unless set. */
        public Builder kind(MemoryKind kind) {
            this.kind = kind;
            return this;
        }

        /**
         * Uses communicators of their own, named like {@code decode/attention.tp}, in place of those of {@link
         * Rank#group(Axis)}. Layouts with different names may be in use at the same time.
         */
        public Builder name(String name) {
            prefix = name + "/";
            return this;
        }

        /** Uses the engine's arithmetic for experts. Muster has its own only for host memory. */
        public Builder kernels(ExpertKernels kernels) {
            this.kernels = kernels;
            return this;
        }

        /**
         * Returns the layouts. No peer takes part.
         *
         * @throws IllegalStateException if the rank is part of a pipeline
         */
        public TokenLayouts build() {
            return new TokenLayouts(this);
        }
    }
}
