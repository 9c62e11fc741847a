package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/**
 * A broadcast that passes from each member to the next, in chunks. A member receives one chunk while it sends the one
 * before, so none sends more than one copy.
 */
final class PipelinedChain extends BuiltInAlgorithm {
    PipelinedChain() {
        super("pipelined-chain");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.BROADCAST;
    }

    @Override
    public Cost cost(CallShape call) {
        long chunk = chunkLength(call);
        long steps = pieces(call.count(), chunk) + call.members() - 2;
        return new Cost(steps, steps, steps * chunk * call.type().bytes());
    }

    private static long chunkLength(CallShape call) {
        return Chunks.length(call.count(), call.type().bytes(), call.members() - 1, Long.MAX_VALUE);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int size = member.size();
        int position = Math.floorMod(member.rank() - call.root(), size);
        Buffer data = position == 0 ? call.source() : call.destination();
        long offset = position == 0 ? call.sourceOffset() : call.destinationOffset();
        long chunk = chunkLength(member.shape());
        long chunks = pieces(call.count(), chunk);
        for (long index = 0; index <= chunks; index++) {
            if (position > 0 && index < chunks) {
                long start = index * chunk;
                member.batch()
                        .receive(
                                data,
                                offset + start,
                                Math.min(chunk, call.count() - start),
                                (member.rank() + size - 1) % size);
            }
            if (position < size - 1 && index > 0) {
                long start = (index - 1) * chunk;
                member.batch()
                        .send(data, offset + start, Math.min(chunk, call.count() - start), (member.rank() + 1) % size);
            }
            member.exchange();
        }
        copyToDestination(call, data, offset, call.destinationOffset(), call.count());
    }
}
