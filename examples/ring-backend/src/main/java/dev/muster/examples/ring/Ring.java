package dev.muster.examples.ring;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.GroupContext;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/**
 * An all-reduce in 2(n - 1) steps, in each of which every member passes one nth of the elements to the next. In the
 * first lap each block collects the members' contributions, and in the second the finished blocks go round.
 */
final class Ring extends ForwardingCollective {
    private final GroupContext group;
    private final Batch step = new Batch();
    private Buffer scratch;

    Ring(GroupContext group, Collective transport) {
        super(transport);
        this.group = group;
        scratch = group.device().allocate(DataType.UINT8, 0);
    }

    @Override
    public void allReduce(Call call) {
        if (call.reduceOp() == ReduceOp.AVERAGE) {
            // It cannot be folded two at a time.
            super.allReduce(call);
            return;
        }
        Buffer result = call.destination().slice(call.destinationOffset(), call.count());
        call.local().copy(call.source(), call.sourceOffset(), result, 0, call.count());
        int self = group.rank();
        for (int i = 0; i < group.size() - 1; i++) {
            Buffer own = block(result, self - i - 1);
            Buffer pair = scratch(call.type(), 2 * own.count());
            pass(call, block(result, self - i), pair.slice(0, own.count()));
            call.local().copy(own, pair.slice(own.count(), own.count()));
            call.local().reduce(pair, 0, 2, own, 0, own.count(), call.reduceOp());
        }
        for (int i = 0; i < group.size() - 1; i++) {
            pass(call, block(result, self - i + 1), block(result, self - i));
        }
    }

    private void pass(Call call, Buffer toNext, Buffer fromPrevious) {
        step.clear().send(toNext, around(group.rank() + 1)).receive(fromPrevious, around(group.rank() - 1));
        exchange(call, step);
    }

    private Buffer block(Buffer whole, int position) {
        int index = around(position);
        long start = whole.count() * index / group.size();
        return whole.slice(start, whole.count() * (index + 1) / group.size() - start);
    }

    private int around(int position) {
        return Math.floorMod(position, group.size());
    }

    private Buffer scratch(DataType type, long count) {
        long bytes = count * type.bytes();
        if (scratch.count() < bytes) {
            scratch.close();
            scratch = group.device().allocate(DataType.UINT8, bytes);
        }
        return scratch.slice(0, bytes).viewAs(type);
    }

    @Override
    public void close() {
        scratch.close();
        super.close();
    }
}
