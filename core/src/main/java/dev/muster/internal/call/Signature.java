package dev.muster.internal.call;

import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/** What the members of a collective call must agree on, apart from how uneven counts are split. */
final class Signature {
    private Operation operation = Operation.BARRIER;
    private DataType type = DataType.UINT8;
    private ReduceOp reduceOp = ReduceOp.SUM;
    private int root;
    private boolean uneven;
    private long count;

    Signature set(Call call) {
        operation = call.operation();
        type = call.type();
        reduceOp = call.reduceOp();
        root = call.root();
        uneven = call.isUneven();
        count = call.count();
        return this;
    }

    Operation operation() {
        return operation;
    }

    /** Different signatures give different texts. */
    @Override
    public String toString() {
        String data = (uneven ? "uneven" : count) + " " + type;
        return operation
                + switch (operation) {
                    case ALL_REDUCE, REDUCE_SCATTER -> "(" + data + ", " + reduceOp + ")";
                    case REDUCE -> "(" + data + ", " + reduceOp + ", root " + root + ")";
                    case BROADCAST, GATHER, SCATTER -> "(" + data + ", root " + root + ")";
                    case ALL_GATHER, ALL_TO_ALL -> "(" + data + ")";
                    case BARRIER, REGISTER, EXCHANGE -> "";
                };
    }
}
