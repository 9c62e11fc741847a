package dev.muster.examples.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/** An all-gather in n - 1 steps. In each, every member passes the block that it got last to the next member. */
public final class RingAllGather implements CollectiveAlgorithm {
    /** For {@link java.util.ServiceLoader}. */
    public RingAllGather() {}

    @Override
    public String name() {
        return "ring-all-gather";
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.ALL_GATHER;
    }

    @Override
    public Cost cost(CallShape call) {
        int steps = call.members() - 1;
        return new Cost(steps, steps, steps * call.bytes() / call.members());
    }

    /** It reduces nothing, so it changes no bits. */
    @Override
    public boolean keepsRankOrder() {
        return true;
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int self = member.rank();
        int size = member.size();
        Buffer result = call.destination();
        Call.Blocks blocks = call.destinationBlocks();
        call.local().copy(call.source(), call.sourceOffset(), result, blocks.offset(self), blocks.count(self));

        for (int step = 0; step < size - 1; step++) {
            int passed = Math.floorMod(self - step, size);
            int coming = Math.floorMod(passed - 1, size);
            member.batch()
                    .send(result, blocks.offset(passed), blocks.count(passed), (self + 1) % size)
                    .receive(result, blocks.offset(coming), blocks.count(coming), (self + size - 1) % size);
            member.exchange();
        }
    }
}
