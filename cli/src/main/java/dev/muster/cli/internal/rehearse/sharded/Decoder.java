package dev.muster.cli.internal.rehearse.sharded;

import static java.util.Objects.requireNonNull;

import dev.muster.layout.TokenCounts;
import dev.muster.layout.TokenLayout;
import dev.muster.layout.TokenLayouts;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * The blocks of a transformer as one rank runs them, whether their weights are seeded or a checkpoint's. Between blocks
 * the rows are in attention's layout. Only the pp stage that is to run the next block has any.
 */
final class Decoder {
    private final ModelContext modelContext;
    private final List<Integer> blocksOfStages;
    private final TokenLayouts layouts;
    private final Map<Axis, TokenLayout> layoutOfAxis = new HashMap<>();
    private final Map<Integer, ShardedBlock> ownBlocks = new HashMap<>();

    /** Makes the blocks of this rank's pp stage, and forms their groups. */
    Decoder(
            ModelContext modelContext,
            TokenLayouts layouts,
            List<Integer> blocksOfStages,
            IntFunction<ShardedBlock> blocks) {
        this.modelContext = modelContext;
        this.layouts = layouts;
        this.blocksOfStages = blocksOfStages;
        int stage = modelContext.index(Axis.PP);
        for (int index = firstBlock(stage); index < firstBlock(stage + 1); index++) {
            ShardedBlock block = blocks.apply(index);
            ownBlocks.put(index, block);
            layoutOfAxis.computeIfAbsent(block.axis(), layouts::layout);
        }
    }

    private int firstBlock(int stage) {
        return blocksOfStages.stream().limit(stage).mapToInt(Integer::intValue).sum();
    }

    /** Returns the number of blocks in all pp stages. */
    int size() {
        return firstBlock(blocksOfStages.size());
    }

    /** Begins a step, in which all ranks of the pp stage take part. */
    BatchStep begin(List<Integer> lengths, int cached) {
        Range shard = modelContext.share(Axis.ATTENTION_CP, BatchStep.newRows(lengths, cached));
        return new BatchStep(lengths, cached, shard, layouts.exchangeCounts(shard.size()));
    }

    /**
     * Takes the rows through one block of the whole model. Every pp stage goes through every index, so the two stages
     * on either side of a boundary come to it together.
     */
    Matrix run(int index, BatchStep step, Matrix rows) {
        int stage = modelContext.index(Axis.PP);
        if (index == firstBlock(stage + 1)) {
            modelContext.collectives().send(modelContext.group(Axis.PP), rows, stage + 1);
            return new Matrix(0, rows.columns);
        }
        ShardedBlock block = ownBlocks.get(index);
        if (block == null) {
            return rows;
        }
        Matrix input = stage > 0 && index == firstBlock(stage)
                ? modelContext
                        .collectives()
                        .receive(modelContext.group(Axis.PP), step.shard().size(), rows.columns, stage - 1)
                : rows;
        return run(block, step, input);
    }

    private Matrix run(ShardedBlock block, BatchStep step, Matrix rows) {
        TokenLayout layout = requireNonNull(layoutOfAxis.get(block.axis()));
        TokenCounts counts = step.counts();
        int heldRows = counts.rows(block.axis(), modelContext.rank().worldRank());
        Matrix mixed = partial(block.mixer(), Axis.ATTENTION_TP, step, rows);
        Matrix held =
                modelContext.collectives().call(mixed, heldRows, (from, to) -> layout.fromAttention(counts, from, to));
        Matrix fed = partial(block.feedForward(), block.axis(), step, held);
        return modelContext.collectives().call(fed, rows.rows, (from, to) -> layout.toAttention(counts, from, to));
    }

    /** Runs a layer. Each row's owner alone adds the residual, so that the group's sum has it once. */
    private Matrix partial(ShardedLayer layer, Axis axis, BatchStep step, Matrix rows) {
        Matrix partial = layer.partial(step, rows);
        partial.add(rows, step.ownedRows(axis, modelContext.rank().worldRank()));
        return partial;
    }
}
