package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/** A broadcast in two steps. The root gives each other member one share, and those give their shares to each other. */
final class ScatterAllGather extends BuiltInAlgorithm {
    ScatterAllGather() {
        super("scatter-all-gather");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.BROADCAST && call.members() > 2;
    }

    @Override
    public Cost cost(CallShape call) {
        int peers = call.members() - 1;
        long share = Math.ceilDiv(call.count(), peers) * call.type().bytes();
        return new Cost(2, 2L * peers - 1, call.bytes() + (peers - 1) * share);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int self = member.rank();
        int size = member.size();
        if (self == call.root()) {
            for (int peer = 0; peer < size; peer++) {
                if (peer != self) {
                    member.batch()
                            .send(
                                    call.source(),
                                    call.sourceOffset() + start(call, size, peer),
                                    length(call, size, peer),
                                    peer);
                }
            }
            member.exchange();
            copyToDestination(call, call.source(), call.sourceOffset(), call.destinationOffset(), call.count());
            return;
        }

        Buffer result = call.destination();
        long own = call.destinationOffset() + start(call, size, self);
        member.batch().receive(result, own, length(call, size, self), call.root());
        member.exchange();
        for (int peer = 0; peer < size; peer++) {
            if (peer != self && peer != call.root()) {
                member.batch()
                        .send(result, own, length(call, size, self), peer)
                        .receive(
                                result,
                                call.destinationOffset() + start(call, size, peer),
                                length(call, size, peer),
                                peer);
            }
        }
        member.exchange();
    }

    /** Returns where a member's share starts. The root's is empty. */
    private static long start(Call call, int size, int member) {
        int sharesBefore = member > call.root() ? member - 1 : member;
        return Math.min(call.count(), sharesBefore * Math.ceilDiv(call.count(), size - 1));
    }

    private static long length(Call call, int size, int member) {
        return start(call, size, member + 1) - start(call, size, member);
    }
}
