package dev.muster.context;

import dev.muster.Operations;
import dev.muster.collective.Batch;
import dev.muster.context.Sharding.Chunk;
import dev.muster.context.Sharding.Span;
import dev.muster.mapping.ContextSettings.Halo;
import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/**
 * The exchange of halos between members. A piece is a run of steps that one chunk has and another needs. Every member
 * computes the same list of pieces, so no sizes are exchanged. Pieces are packed in that order, and the parts of a halo
 * that no piece covers are zero.
 */
final class HaloExchange implements AutoCloseable {
    /** One side's halos: {@code steps} steps for each of the member's chunks. */
    record Side(boolean isLeft, long steps, Buffer buffer) {}

    /** Steps {@code from} to {@code from + count} of the sequence, at step {@code at} of a chunk's halo. */
    private record Piece(Chunk source, long from, long count, int receiver, int slot, Side side, long at) {}

    private final Operations group;
    private final LocalOperations local;
    private final Halo way;
    private final ContextScratch outgoing;
    private final ContextScratch incoming;
    private final ContextScratch zeros;
    private final List<Piece> pieces = new ArrayList<>();
    private final Batch batch = new Batch();
    private final long[] counts;
    private final long[] offsets;

    HaloExchange(Operations group, LocalOperations local, Halo way, Supplier<ContextScratch> scratch) {
        this.group = group;
        this.local = local;
        this.way = way;
        outgoing = scratch.get();
        incoming = scratch.get();
        zeros = scratch.get();
        counts = new long[group.size()];
        offsets = new long[group.size()];
    }

    void exchange(Sharding sharding, StepLayout layout, Buffer shard, List<Side> sides) {
        pieces.clear();
        for (Side side : sides) {
            findPieces(sharding, side);
            long count = side.buffer().count();
            local.copy(zeros.take(shard.type(), count), 0, side.buffer(), 0, count);
        }
        SequenceView own = new SequenceView(shard, 0, sharding.length(group.rank()), layout);
        for (Piece piece : pieces) {
            if (isFromHere(piece) && isForHere(piece)) {
                own.copy(positionInShard(piece), halo(piece, layout), piece.at(), piece.count(), local);
            }
        }
        pieces.removeIf(piece -> piece.source().member() == piece.receiver());
        if (!pieces.isEmpty()) {
            move(own, layout);
        }
    }

    private void findPieces(Sharding sharding, Side side) {
        List<Span> spans = sharding.spans();
        int outward = side.isLeft() ? -1 : 1;
        for (int i = 0; i < spans.size(); i++) {
            // Only a chunk's outermost span can have neighbours in its own sequence.
            Span receivingSpan = spans.get(i);
            long first = side.isLeft()
                    ? receivingSpan.steps().start() - side.steps()
                    : receivingSpan.steps().end();
            for (int j = i + outward; j >= 0 && j < spans.size(); j += outward) {
                Chunk source = spans.get(j).steps();
                long from = Math.max(first, source.start());
                long count = Math.min(first + side.steps(), source.end()) - from;
                if (count <= 0 || spans.get(j).sequence() != receivingSpan.sequence()) {
                    break;
                }
                int receiver = receivingSpan.steps().member();
                pieces.add(new Piece(
                        source, from, count, receiver, slot(sharding, receivingSpan.steps()), side, from - first));
            }
        }
    }

    /** Returns which of its member's chunks a span lies in. */
    private static int slot(Sharding sharding, Chunk span) {
        List<Chunk> chunks = sharding.chunks(span.member());
        int slot = 0;
        while (chunks.get(slot).end() <= span.start()) {
            slot++;
        }
        return slot;
    }

    private void move(SequenceView own, StepLayout layout) {
        boolean everyone = way == Halo.COLLECTIVE;
        Arrays.fill(counts, 0);
        long sending = 0;
        for (Piece piece : pieces) {
            long count = layout.count(piece.count());
            sending += isFromHere(piece) ? count : 0;
            counts[piece.source().member()] += everyone || isForHere(piece) ? count : 0;
        }
        long arriving = 0;
        for (int member = 0; member < counts.length; member++) {
            offsets[member] = arriving;
            arriving += counts[member];
        }
        Buffer sent = outgoing.take(own.buffer().type(), sending);
        Buffer received = incoming.take(own.buffer().type(), arriving);

        pack(own, sent);
        switch (way) {
            case COLLECTIVE -> group.allGather(sent, received, counts);
            case P2P -> sendAndReceive(layout, sent, received);
        }
        for (Piece piece : pieces) {
            if (everyone || isForHere(piece)) {
                SequenceView packed =
                        new SequenceView(received, offsets[piece.source().member()], piece.count(), layout);
                offsets[piece.source().member()] += packed.count();
                if (isForHere(piece)) {
                    packed.copy(0, halo(piece, layout), piece.at(), piece.count(), local);
                }
            }
        }
    }

    private void pack(SequenceView own, Buffer sent) {
        long offset = 0;
        for (Piece piece : pieces) {
            if (isFromHere(piece)) {
                SequenceView packed = new SequenceView(sent, offset, piece.count(), own.layout());
                own.copy(positionInShard(piece), packed, 0, piece.count(), local);
                offset += packed.count();
            }
        }
    }

    private void sendAndReceive(StepLayout layout, Buffer sent, Buffer received) {
        batch.clear();
        long sentSoFar = 0;
        Arrays.fill(counts, 0);
        for (Piece piece : pieces) {
            long count = layout.count(piece.count());
            int source = piece.source().member();
            if (isFromHere(piece)) {
                batch.send(sent, sentSoFar, count, piece.receiver());
                sentSoFar += count;
            } else if (isForHere(piece)) {
                batch.receive(received, offsets[source] + counts[source], count, source);
                counts[source] += count;
            }
        }
        group.exchange(batch);
    }

    private boolean isFromHere(Piece piece) {
        return piece.source().member() == group.rank();
    }

    private boolean isForHere(Piece piece) {
        return piece.receiver() == group.rank();
    }

    private static long positionInShard(Piece piece) {
        return piece.source().shardOffset() + piece.from() - piece.source().start();
    }

    private static SequenceView halo(Piece piece, StepLayout layout) {
        Side side = piece.side();
        return new SequenceView(side.buffer(), piece.slot() * layout.count(side.steps()), side.steps(), layout);
    }

    @Override
    public void close() {
        outgoing.close();
        incoming.close();
        zeros.close();
    }
}
