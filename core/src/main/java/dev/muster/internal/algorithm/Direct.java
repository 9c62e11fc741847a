package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;

/** Sends each block straight from the member that has it to the members that need it, in one step. */
final class Direct extends BuiltInAlgorithm {
    Direct() {
        super("direct");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return switch (call.operation()) {
            case BROADCAST, ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER -> true;
            default -> false;
        };
    }

    @Override
    public Cost cost(CallShape call) {
        int peers = call.members() - 1;
        return new Cost(1, peers, peers * (call.operation() == Operation.BROADCAST ? call.bytes() : blockBytes(call)));
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int self = member.rank();
        for (int peer = 0; peer < member.size(); peer++) {
            if (peer != self && gives(call, self, peer)) {
                member.batch().send(call.source(), sourceOffset(call, peer), sourceCount(call, self, peer), peer);
            }
            if (peer != self && gives(call, peer, self)) {
                member.batch()
                        .receive(call.destination(), destinationOffset(call, peer), destinationCount(call, peer), peer);
            }
        }
        member.start();
        if (gives(call, self, self)) {
            copyToDestination(
                    call,
                    call.source(),
                    sourceOffset(call, self),
                    destinationOffset(call, self),
                    destinationCount(call, self));
        }
        member.exchange();
    }

    private static boolean gives(Call call, int sender, int receiver) {
        return switch (call.operation()) {
            case BROADCAST, SCATTER -> sender == call.root();
            case GATHER -> receiver == call.root();
            default -> true;
        };
    }

    private static long sourceOffset(Call call, int receiver) {
        boolean blockForEach = call.operation() == Operation.ALL_TO_ALL || call.operation() == Operation.SCATTER;
        return blockForEach ? call.sourceBlocks().offset(receiver) : call.sourceOffset();
    }

    private static long sourceCount(Call call, int self, int receiver) {
        return switch (call.operation()) {
            case ALL_TO_ALL -> call.sourceBlocks().count(receiver);
            case ALL_GATHER -> call.destinationBlocks().count(self);
            default -> call.count();
        };
    }

    private static long destinationOffset(Call call, int sender) {
        boolean oneBlock = call.operation() == Operation.BROADCAST || call.operation() == Operation.SCATTER;
        return oneBlock ? call.destinationOffset() : call.destinationBlocks().offset(sender);
    }

    private static long destinationCount(Call call, int sender) {
        return call.isUneven() ? call.destinationBlocks().count(sender) : call.count();
    }
}
