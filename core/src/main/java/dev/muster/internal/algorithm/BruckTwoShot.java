package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/** An all-reduce of middling size in 2 log2(n) steps: a reduce-scatter and an all-gather, both by {@link BruckSteps}. */
final class BruckTwoShot extends BuiltInAlgorithm {
    BruckTwoShot() {
        super("bruck-two-shot");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.ALL_REDUCE && call.members() * blockBytes(call) <= SCRATCH_BYTES / 2;
    }

    @Override
    public Cost cost(CallShape call) {
        int steps = 2 * ceilLog2(call.members());
        return new Cost(
                steps, steps, (BruckSteps.blocksOfAllToAll(call.members()) + call.members() - 1) * blockBytes(call));
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        long total = call.count();
        long block = Math.ceilDiv(total, member.size());
        Buffer parts = BruckSteps.allToAll(call, member, block, total);

        // The padding of a short block is folded too, so the result goes to scratch first.
        call.local().reduce(parts, 0, member.size(), parts, 0, block, call.reduceOp());
        long own = Math.min(member.rank() * block, total);
        copyToDestination(call, parts, 0, call.destinationOffset() + own, Math.min(block, total - own));
        BruckSteps.allGather(member, call.destination(), call.destinationOffset(), block, total);
    }
}
