package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;

/** A barrier in log2(n) steps. After the step at distance d, a member has heard of the 2d - 1 members before it. */
final class Dissemination extends BuiltInAlgorithm {
    Dissemination() {
        super("dissemination");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.BARRIER;
    }

    @Override
    public Cost cost(CallShape call) {
        int steps = ceilLog2(call.members());
        return new Cost(steps, steps, steps);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int self = member.rank();
        int size = member.size();
        Buffer tokens = member.scratch(DataType.UINT8, 2);
        for (int distance = 1; distance < size; distance *= 2) {
            member.batch()
                    .send(tokens, 0, 1, (self + distance) % size)
                    .receive(tokens, 1, 1, (self + size - distance) % size);
            member.exchange();
        }
    }
}
