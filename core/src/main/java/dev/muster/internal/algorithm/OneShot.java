package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;

/**
 * A reduction in which each member that needs a result receives all its parts, and folds them itself. Long runs go in
 * pieces, and each piece travels while the one before it is folded.
 *
 * <p>In place, a piece of the source is overwritten only after the step that sent it.
 */
final class OneShot extends BuiltInAlgorithm {
    OneShot() {
        super("one-shot");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return switch (call.operation()) {
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> true;
            default -> false;
        };
    }

    @Override
    public Cost cost(CallShape call) {
        long bytes = call.operation() == Operation.REDUCE_SCATTER ? blockBytes(call) : call.bytes();
        long steps = pieces(bytes / call.type().bytes(), pieceLength(call));
        int peers = call.members() - 1;
        return new Cost(steps, steps * peers, peers * bytes);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        int self = member.rank();
        long longest = 0;
        for (int owner = 0; owner < member.size(); owner++) {
            longest = Math.max(longest, count(call, owner));
        }
        long piece = Math.clamp(longest, 1, pieceLength(member.shape()));
        long pieces = pieces(longest, piece);
        Buffer parts = member.scratch(call.type(), Math.min(2, pieces) * member.size() * piece);

        queue(call, member, parts, 0, piece);
        for (long index = 0; index < pieces; index++) {
            member.exchange();
            if (index + 1 < pieces) {
                queue(call, member, parts, index + 1, piece);
                member.start();
            }
            long done = index * piece;
            if (needsResult(call, self) && done < count(call, self)) {
                member.reduce(
                        parts,
                        index % 2 * member.size() * piece,
                        sourceOffset(call, self) + done,
                        call.destinationOffset() + done,
                        Math.min(piece, count(call, self) - done));
            }
        }
    }

    /** Queues the transfers of one piece. Even and odd pieces arrive in different halves of the scratch memory. */
    private static void queue(Call call, AlgorithmContext member, Buffer parts, long index, long piece) {
        int self = member.rank();
        long own = Math.clamp(count(call, self) - index * piece, 0, piece);
        for (int peer = 0; peer < member.size(); peer++) {
            if (peer != self && needsResult(call, peer)) {
                long done = Math.min(index * piece, count(call, peer));
                member.batch()
                        .send(
                                call.source(),
                                sourceOffset(call, peer) + done,
                                Math.min(piece, count(call, peer) - done),
                                peer);
            }
            if (peer != self && needsResult(call, self)) {
                member.batch().receive(parts, index % 2 * member.size() * piece + peer * own, own, peer);
            }
        }
    }

    private static boolean needsResult(Call call, int member) {
        return call.operation() != Operation.REDUCE || member == call.root();
    }

    /** Returns the number of elements in a member's result. */
    private static long count(Call call, int owner) {
        return call.isUneven() ? call.sourceBlocks().count(owner) : call.count();
    }

    private static long sourceOffset(Call call, int owner) {
        return call.operation() == Operation.REDUCE_SCATTER
                ? call.sourceBlocks().offset(owner)
                : call.sourceOffset();
    }

    /** Returns the elements that are taken from each member at a time. Scratch holds two such pieces of all. */
    private static long pieceLength(CallShape call) {
        return Math.max(1, SCRATCH_BYTES / 2 / call.members() / call.type().bytes());
    }
}
