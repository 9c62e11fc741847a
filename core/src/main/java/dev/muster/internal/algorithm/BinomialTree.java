package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/**
 * The operations that have a root, in log2(n) steps. Members are counted from the root. The member at position p has a
 * child at p + d for each power of two d below the lowest set bit of p, and that child's subtree is the d positions from
 * its own on. A reduction gathers all parts and folds them at the root, which keeps the rank order.
 */
final class BinomialTree extends BuiltInAlgorithm {
    BinomialTree() {
        super("binomial-tree");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return switch (call.operation()) {
            case BROADCAST -> true;
            case GATHER, SCATTER -> call.bytes() <= SCRATCH_BYTES;
            case REDUCE -> call.bytes() <= SCRATCH_BYTES / 2 / call.members();
            default -> false;
        };
    }

    @Override
    public Cost cost(CallShape call) {
        int steps = ceilLog2(call.members());
        long bytes = switch (call.operation()) {
            case BROADCAST -> steps * call.bytes();
            case REDUCE -> (call.members() - 1) * call.bytes();
            default -> (call.members() - 1) * blockBytes(call);
        };
        return new Cost(steps, steps, bytes);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int position = Math.floorMod(member.rank() - call.root(), member.size());
        int subtree =
                position == 0 ? member.size() : Math.min(Integer.lowestOneBit(position), member.size() - position);
        switch (call.operation()) {
            case BROADCAST -> broadcast(call, member, position, subtree);
            case SCATTER -> scatter(call, member, position, subtree);
            default -> gather(call, member, position, subtree);
        }
    }

    private static void broadcast(Call call, AlgorithmContext member, int position, int subtree) {
        if (position == 0) {
            copyToDestination(call, call.source(), call.sourceOffset(), call.destinationOffset(), call.count());
        } else {
            member.batch()
                    .receive(call.destination(), call.destinationOffset(), call.count(), parent(member, position));
            member.exchange();
        }
        for (int distance = Integer.highestOneBit(subtree - 1); distance > 0; distance /= 2) {
            member.batch().send(call.destination(), call.destinationOffset(), call.count(), child(member, distance));
            member.exchange();
        }
    }

    private static void scatter(Call call, AlgorithmContext member, int position, int subtree) {
        long block = call.count();
        Buffer blocks = member.scratch(call.type(), subtree * block);
        if (position == 0) {
            long before = call.root() * block;
            long rest = subtree * block - before;
            call.local().copy(call.source(), call.sourceOffset() + before, blocks, 0, rest);
            call.local().copy(call.source(), call.sourceOffset(), blocks, rest, before);
        } else {
            member.batch().receive(blocks, 0, subtree * block, parent(member, position));
            member.exchange();
        }
        for (int distance = Integer.highestOneBit(subtree - 1); distance > 0; distance /= 2) {
            member.batch()
                    .send(
                            blocks,
                            distance * block,
                            Math.min(distance, subtree - distance) * block,
                            child(member, distance));
            member.exchange();
        }
        copyToDestination(call, blocks, 0, call.destinationOffset(), block);
    }

    private static void gather(Call call, AlgorithmContext member, int position, int subtree) {
        long block = call.count();
        long total = subtree * block;
        boolean folds = position == 0 && call.operation() == Operation.REDUCE;
        Buffer blocks = member.scratch(call.type(), folds ? 2 * total : total);
        call.local().copy(call.source(), call.sourceOffset(), blocks, 0, block);
        for (int distance = 1; distance < subtree; distance *= 2) {
            member.batch()
                    .receive(
                            blocks,
                            distance * block,
                            Math.min(distance, subtree - distance) * block,
                            child(member, distance));
            member.exchange();
        }
        if (position > 0) {
            member.batch().send(blocks, 0, total, parent(member, position));
            member.exchange();
            return;
        }

        Buffer ordered = folds ? blocks : call.destination();
        long start = folds ? total : call.destinationOffset();
        long before = call.root() * block;
        call.local().copy(blocks, 0, ordered, start + before, total - before);
        call.local().copy(blocks, total - before, ordered, start, before);
        if (folds) {
            member.reduce(blocks, total, call.sourceOffset(), call.destinationOffset(), block);
        }
    }

    private static int parent(AlgorithmContext member, int position) {
        return Math.floorMod(member.rank() - Integer.lowestOneBit(position), member.size());
    }

    private static int child(AlgorithmContext member, int distance) {
        return (member.rank() + distance) % member.size();
    }
}
