package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.memory.Buffer;

/**
 * Small calls in log2(n) steps, by {@link BruckSteps}. Reductions move all their parts before they fold any, since
 * combining them on the way would lose the rank order.
 */
final class Bruck extends BuiltInAlgorithm {
    Bruck() {
        super("bruck");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return switch (call.operation()) {
            case ALL_GATHER -> !call.isUneven();
            case ALL_TO_ALL, REDUCE_SCATTER -> !call.isUneven() && call.bytes() <= SCRATCH_BYTES / 2;
            case ALL_REDUCE -> call.bytes() <= SCRATCH_BYTES / call.members();
            default -> false;
        };
    }

    @Override
    public Cost cost(CallShape call) {
        int steps = ceilLog2(call.members());
        long bytes = switch (call.operation()) {
            case ALL_GATHER -> (call.members() - 1) * blockBytes(call);
            case ALL_REDUCE -> (call.members() - 1) * call.bytes();
            default -> BruckSteps.blocksOfAllToAll(call.members()) * blockBytes(call);
        };
        return new Cost(steps, steps, bytes);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        long block = call.count();
        long total = member.size() * block;
        long own = member.rank() * block;
        switch (call.operation()) {
            case ALL_GATHER -> {
                copyToDestination(call, call.source(), call.sourceOffset(), call.destinationOffset() + own, block);
                BruckSteps.allGather(member, call.destination(), call.destinationOffset(), block, total);
            }
            case ALL_REDUCE -> {
                Buffer parts = member.scratch(call.type(), total);
                call.local().copy(call.source(), call.sourceOffset(), parts, own, block);
                BruckSteps.allGather(member, parts, 0, block, total);
                member.reduce(parts, 0, call.sourceOffset(), call.destinationOffset(), block);
            }
            case REDUCE_SCATTER -> {
                Buffer parts = BruckSteps.allToAll(call, member, block, total);
                member.reduce(parts, 0, call.sourceOffset() + own, call.destinationOffset(), block);
            }
            default ->
                copyToDestination(
                        call, BruckSteps.allToAll(call, member, block, total), 0, call.destinationOffset(), total);
        }
    }
}
