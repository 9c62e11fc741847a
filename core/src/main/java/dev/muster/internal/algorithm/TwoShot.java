package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/**
 * An all-reduce as a reduce-scatter and an all-gather: each member folds one share of a chunk, and gives the result to
 * the others. While a member folds a chunk, the parts of the next and the results of the last one travel.
 *
 * <p>In place, a result overwrites only elements that an earlier step has sent.
 */
final class TwoShot extends BuiltInAlgorithm {
    /** Over loopback, from 1 to 4 MiB, chunks of a quarter of this measured a fifth slower: each step ends in a stall. */
    private static final long CHUNK_BYTES = 2 << 20;

    TwoShot() {
        super("two-shot");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.ALL_REDUCE;
    }

    @Override
    public Cost cost(CallShape call) {
        long steps = pieces(call.count(), call.members() * share(call)) + 1;
        int peers = call.members() - 1;
        return new Cost(
                steps,
                steps * peers,
                2L * peers * (steps - 1) * share(call) * call.type().bytes());
    }

    /** Returns the number of elements that a member folds at a time, such that all chunks are about equally long. */
    private static long share(CallShape call) {
        long block = Math.ceilDiv(call.count(), call.members());
        long longest = Math.max(1, CHUNK_BYTES / call.members() / call.type().bytes());
        return Math.max(1, Math.ceilDiv(block, pieces(block, longest)));
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        long share = share(member.shape());
        long chunk = member.size() * share;
        long chunks = pieces(call.count(), chunk);
        Buffer parts = member.scratch(call.type(), Math.min(2, chunks) * chunk);

        queueParts(call, member, parts, 0, share);
        for (long index = 0; index < chunks; index++) {
            member.exchange();
            if (index + 1 < chunks) {
                queueParts(call, member, parts, index + 1, share);
                queueResults(call, member, index - 1, share);
                member.start();
            }
            long start = start(call, index * member.size() + member.rank(), share);
            member.reduce(
                    parts,
                    index % 2 * chunk,
                    call.sourceOffset() + start,
                    call.destinationOffset() + start,
                    length(call, start, share));
        }
        queueResults(call, member, chunks - 2, share);
        queueResults(call, member, chunks - 1, share);
        member.exchange();
    }

    /** Even and odd chunks arrive in different halves of the scratch memory. */
    private static void queueParts(Call call, AlgorithmContext member, Buffer parts, long chunk, long share) {
        long first = chunk * member.size();
        long own = length(call, start(call, first + member.rank(), share), share);
        for (int peer = 0; peer < member.size(); peer++) {
            if (peer != member.rank()) {
                long start = start(call, first + peer, share);
                member.batch()
                        .send(call.source(), call.sourceOffset() + start, length(call, start, share), peer)
                        .receive(parts, chunk % 2 * member.size() * share + peer * own, own, peer);
            }
        }
    }

    private static void queueResults(Call call, AlgorithmContext member, long chunk, long share) {
        if (chunk < 0) {
            return;
        }
        long first = chunk * member.size();
        long own = start(call, first + member.rank(), share);
        for (int peer = 0; peer < member.size(); peer++) {
            if (peer != member.rank()) {
                long start = start(call, first + peer, share);
                member.batch()
                        .send(call.destination(), call.destinationOffset() + own, length(call, own, share), peer)
                        .receive(
                                call.destination(), call.destinationOffset() + start, length(call, start, share), peer);
            }
        }
    }

    /** Returns where a share starts; shares are numbered through all chunks. */
    private static long start(Call call, long index, long share) {
        return Math.min(index * share, call.count());
    }

    private static long length(Call call, long start, long share) {
        return Math.min(share, call.count() - start);
    }
}
