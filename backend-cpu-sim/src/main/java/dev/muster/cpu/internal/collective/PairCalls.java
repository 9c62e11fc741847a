package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.cpu.internal.reduce.Reducer;
import java.lang.foreign.MemorySegment;

/**
 * The staged calls of two members. Each writes to the stage that it has just read, so a cache line carries data on
 * every trip between the cores, where a lent one comes back empty. That pays for the copy up to far larger sizes than
 * in a group. As in {@link Algorithms}, a call goes from its last piece to its first.
 */
final class PairCalls implements StagedCalls {
    /**
     * Up to this, staging measured nearly twice as fast as lending between cores that share no cache, and up to a
     * fifth slower between those that do. Beyond it buffers come from memory either way.
     */
    private static final long MOST_BYTES = 4 << 20;

    /** Both ways move the same lines; the second step of two shots saves half of the arithmetic. */
    private static final long ONE_SHOT_BYTES = 32 << 10;

    private final ControlFile file;
    private final StepBarrier steps;
    private final int self;
    private final int peer;
    private final long mostBytes;
    private final long pieceBytes;
    private final Reducer reducer = Reducer.create();
    private final ByteBlocks shares = new ByteBlocks(2);

    /** If either member {@code wantsLanes}, work that is large enough for them is left to them. */
    PairCalls(ControlFile file, Membership roster, StepBarrier steps, boolean wantsLanes) {
        this.file = file;
        this.steps = steps;
        self = roster.self();
        peer = 1 - self;
        mostBytes = wantsLanes ? Lanes.SPLIT_BYTES : MOST_BYTES;
        pieceBytes = file.stageBytes();
    }

    @Override
    public boolean fits(Call call) {
        long most = call.operation() == Operation.ALL_REDUCE ? mostBytes : mostBytes / 2;
        return !call.isUneven() && call.count() * call.type().bytes() <= most;
    }

    @Override
    public void allReduce(Call call) {
        if (call.count() * call.type().bytes() <= ONE_SHOT_BYTES) {
            reduce(call, 0, 0);
        } else {
            twoShot(call);
        }
    }

    @Override
    public void reduceScatter(Call call) {
        reduce(call, peer, self);
    }

    @Override
    public void allGather(Call call) {
        collect(call, 0, 0);
    }

    @Override
    public void allToAll(Call call) {
        collect(call, peer, self);
    }

    /** Every reduction of two parts gives the same bits in either order. */
    private void reduce(Call call, int givenBlock, int keptBlock) {
        int element = call.type().bytes();
        long bytes = call.count() * element;
        long from = call.sourceOffset() * element;
        long to = call.destinationOffset() * element;
        MemorySegment source = call.source().segment();
        MemorySegment destination = call.destination().segment();
        steps.begin(call);
        long at = bytes;
        do {
            long piece = Math.min(at, pieceBytes);
            at -= piece;
            give(source, from + givenBlock * bytes + at, piece);
            long theirs = take(call, piece);
            long own = from + keptBlock * bytes + at;
            reducer.reducePair(
                    call.type(), call.reduceOp(), source, own, file.segment(), theirs, destination, to + at, piece);
        } while (at != 0);
        steps.end();
    }

    /** Each member reduces half of a chunk and gives that back, in the very lines that brought the other's part. */
    private void twoShot(Call call) {
        int element = call.type().bytes();
        long bytes = call.count() * element;
        long from = call.sourceOffset() * element;
        long to = call.destinationOffset() * element;
        MemorySegment source = call.source().segment();
        MemorySegment destination = call.destination().segment();
        steps.begin(call);
        long chunk = 2 * pieceBytes;
        for (long at = (bytes - 1) / chunk * chunk; at >= 0; at -= chunk) {
            shares.split(at, Math.min(chunk, bytes - at));
            long own = shares.start(self);
            give(source, from + shares.start(peer), shares.bytes(peer));
            long theirs = take(call, shares.bytes(self));
            reducer.reducePair(
                    call.type(),
                    call.reduceOp(),
                    source,
                    from + own,
                    file.segment(),
                    theirs,
                    destination,
                    to + own,
                    shares.bytes(self));
            give(destination, to + own, shares.bytes(self));
            theirs = take(call, shares.bytes(peer));
            MemorySegment.copy(file.segment(), theirs, destination, to + shares.start(peer), shares.bytes(peer));
        }
        steps.end();
    }

    /** A member copies its own block while its flag is on the way. */
    private void collect(Call call, int givenBlock, int keptBlock) {
        int element = call.type().bytes();
        long bytes = call.count() * element;
        long from = call.sourceOffset() * element;
        long to = call.destinationOffset() * element;
        MemorySegment source = call.source().segment();
        MemorySegment destination = call.destination().segment();
        boolean inPlace = call.source()
                .coincides(call.sourceOffset(), call.destination(), call.destinationOffset() + self * call.count());
        steps.begin(call);
        long at = bytes;
        do {
            long piece = Math.min(at, pieceBytes);
            at -= piece;
            give(source, from + givenBlock * bytes + at, piece);
            if (!inPlace) {
                MemorySegment.copy(source, from + keptBlock * bytes + at, destination, to + self * bytes + at, piece);
            }
            MemorySegment.copy(file.segment(), take(call, piece), destination, to + peer * bytes + at, piece);
        } while (at != 0);
        steps.end();
    }

    private void give(MemorySegment source, long start, long bytes) {
        MemorySegment.copy(source, start, file.segment(), file.message(self, steps.next(), bytes), bytes);
        steps.post();
    }

    /** Waits for what the peer gives, and returns where it is. */
    private long take(Call call, long bytes) {
        steps.countRead(bytes);
        long place = file.message(peer, steps.current(), bytes);
        steps.await(call);
        return place;
    }
}
