package dev.muster.cli.internal.bench;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.List;

/**
 * Calls that differ only in size and placement.
 *
 * @param op means nothing unless the subject reduces
 * @param root means nothing unless the subject has a root
 * @param counts in rising order, the elements in one rank's block
 */
record SizeSeries(BenchOperation operation, int ranks, DataType type, ReduceOp op, int root, List<Long> counts) {
    /** Returns the size of the larger buffer. */
    long bytes(long count) {
        return count * operation.blocks(ranks) * type.bytes();
    }

    @Override
    public String toString() {
        return ChoiceNames.of(operation) + " " + type + (operation.reduces() ? " " + op : "");
    }
}
