package dev.muster.testkit.internal;

import dev.muster.Operations;
import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.List;

/**
 * One member's call in a test case. Where the operation ignores a buffer, one of guard elements alone is passed.
 *
 * @param sourceStart where the source's elements start in their buffer
 * @param destinationStart where the destination's elements start in theirs
 */
record MemberCall(
        TestCase testCase, int self, Buffer source, long sourceStart, Buffer destination, long destinationStart) {
    /** Makes the call; {@code mayUseBytes} lets a batch mix types by moving some runs as uint8. */
    void makeOn(Operations group, boolean mayUseBytes) {
        switch (testCase.form()) {
            case SEND_AND_RECEIVE -> oneByOne(group);
            case BATCH -> group.exchange(batch(mayUseBytes));
            default -> {
                if (testCase.parts().get(self).sliced()) {
                    withSlices(group);
                } else {
                    withOffsets(group);
                }
            }
        }
    }

    private void withOffsets(Operations group) {
        long count = testCase.count();
        ReduceOp op = testCase.reference().op();
        int root = testCase.root();
        switch (testCase.form()) {
            case ALL_REDUCE -> group.allReduce(source, sourceStart, destination, destinationStart, count, op);
            case REDUCE -> group.reduce(source, sourceStart, destination, destinationStart, count, op, root);
            case BROADCAST -> group.broadcast(source, sourceStart, destination, destinationStart, count, root);
            case ALL_GATHER -> group.allGather(source, sourceStart, destination, destinationStart, count);
            case UNEVEN_ALL_GATHER -> group.allGather(source, sourceStart, destination, destinationStart, received());
            case REDUCE_SCATTER -> group.reduceScatter(source, sourceStart, destination, destinationStart, count, op);
            case UNEVEN_REDUCE_SCATTER ->
                group.reduceScatter(source, sourceStart, destination, destinationStart, sent(), op);
            case ALL_TO_ALL -> group.allToAll(source, sourceStart, destination, destinationStart, count);
            case UNEVEN_ALL_TO_ALL ->
                group.allToAll(source, sourceStart, destination, destinationStart, sent(), received());
            case GATHER -> group.gather(source, sourceStart, destination, destinationStart, count, root);
            case SCATTER -> group.scatter(source, sourceStart, destination, destinationStart, count, root);
            case SEND_AND_RECEIVE, BATCH -> throw new IllegalStateException(testCase.form() + " is not a collective");
        }
    }

    private void withSlices(Operations group) {
        Buffer from = source.slice(sourceStart, testCase.sourceCount(self));
        Buffer to = destination.slice(destinationStart, testCase.destinationCount(self));
        ReduceOp op = testCase.reference().op();
        int root = testCase.root();
        switch (testCase.form()) {
            case ALL_REDUCE -> group.allReduce(from, to, op);
            case REDUCE -> group.reduce(from, self == root ? to : null, op, root);
            case BROADCAST -> group.broadcast(self == root ? from : null, to, root);
            case ALL_GATHER -> group.allGather(from, to);
            case UNEVEN_ALL_GATHER -> group.allGather(from, to, received());
            case REDUCE_SCATTER -> group.reduceScatter(from, to, op);
            case UNEVEN_REDUCE_SCATTER -> group.reduceScatter(from, to, sent(), op);
            case ALL_TO_ALL -> group.allToAll(from, to);
            case UNEVEN_ALL_TO_ALL -> group.allToAll(from, to, sent(), received());
            case GATHER -> group.gather(from, self == root ? to : null, root);
            case SCATTER -> group.scatter(self == root ? from : null, to, root);
            case SEND_AND_RECEIVE, BATCH -> throw new IllegalStateException(testCase.form() + " is not a collective");
        }
    }

    private long[] sent() {
        return testCase.counts(move -> move.reads(self));
    }

    private long[] received() {
        return testCase.counts(move -> move.to() == self);
    }

    private void oneByOne(Operations group) {
        for (DataMovement move : testCase.moves()) {
            if (move.from() == self) {
                group.send(source, sourceStart + move.sourcePosition(), move.count(), move.to());
            } else if (move.to() == self) {
                group.receive(destination, destinationStart + move.destinationPosition(), move.count(), move.from());
            }
        }
    }

    /** All members list their sends first, or all their receives: a backend that takes them in turn deadlocks. */
    private Batch batch(boolean mayUseBytes) {
        Batch batch = new Batch();
        boolean sendsFirst = testCase.root() % 2 == 0;
        for (boolean sends : List.of(sendsFirst, !sendsFirst)) {
            for (DataMovement move : testCase.moves()) {
                DataType type = mayUseBytes && move.sourcePosition() % 3 == 1 ? DataType.UINT8 : testCase.type();
                if (sends && move.from() == self) {
                    Buffer run = source.slice(sourceStart + move.sourcePosition(), move.count());
                    batch.send(run.viewAs(type), move.to());
                } else if (!sends && move.to() == self) {
                    Buffer run = destination.slice(destinationStart + move.destinationPosition(), move.count());
                    batch.receive(run.viewAs(type), move.from());
                }
            }
        }
        return batch;
    }
}
