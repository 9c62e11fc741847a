package dev.muster.internal.call;

import dev.muster.collective.Batch;
import dev.muster.collective.Operation;
import dev.muster.internal.wording.CallText;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/**
 * What the members of a collective call must agree on, apart from how uneven counts are split. Of an exchange it
 * keeps the first transfer and the number of them.
 */
final class Signature {
    private Operation operation = Operation.BARRIER;
    private DataType type = DataType.UINT8;
    private ReduceOp reduceOp = ReduceOp.SUM;
    private int root;
    private boolean uneven;
    private long count;
    private int transfers;
    private boolean send;
    private int peer;

    Signature set(CallRecord call) {
        operation = call.operation();
        type = call.type();
        reduceOp = call.reduceOp();
        root = call.root();
        uneven = call.isUneven();
        count = call.count();
        if (operation == Operation.EXCHANGE) {
            setTransfers(call.arguments().transfers().remote());
        }
        return this;
    }

    private void setTransfers(Batch batch) {
        transfers = batch.size();
        if (transfers > 0) {
            Batch.Transfer first = batch.get(0);
            send = first.isSend();
            peer = first.peer();
            type = first.buffer().type();
            count = first.count();
        }
    }

    Operation operation() {
        return operation;
    }

    /** Different signatures give different texts. */
    @Override
    public String toString() {
        String data = (uneven ? "uneven" : count) + " " + type;
        return operation == Operation.EXCHANGE && transfers > 0
                ? CallText.ofExchange(send, data, peer, transfers - 1L)
                : CallText.of(operation, data, reduceOp, root);
    }
}
