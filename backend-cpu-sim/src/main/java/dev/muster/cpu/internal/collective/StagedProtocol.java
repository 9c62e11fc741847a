package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.cpu.internal.memory.Segments;
import dev.muster.cpu.internal.reduce.Reducer;
import dev.muster.memory.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Moves data through the members' stages, one piece in each step. Every member can work out where a peer has put its
 * piece, so nothing needs describing. Peers never read the caller's memory, so no closing step is needed.
 *
 * <p>A call goes from its last piece to its first. Programs write and read forwards, so the end of a source is what is
 * still in the cache, and the start of the result is what they want there next.
 */
final class StagedProtocol implements Protocol {
    private final ControlFile file;
    private final StepBarrier barrier;
    private final Reducer reducer;
    private final int self;
    private final int size;
    private final long stageBytes;
    private final long cellBytes;
    private final MemorySegment[] segments;
    private final long[] offsets;

    /** Where the members put their data: behind their flags or in their stages, in even steps and in odd ones. */
    private final Places[] places = new Places[4];

    /** Where this member puts its data, and where each peer does. This member's entry among those is free for use. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Places(long own, long[] ofPeers) {}

    StagedProtocol(ControlFile file, Membership membership, StepBarrier barrier, Reducer reducer) {
        this.file = file;
        this.barrier = barrier;
        this.reducer = reducer;
        self = membership.self();
        size = membership.size();
        stageBytes = file.stageBytes();
        cellBytes = file.cellBytes(size - 1);
        segments = new MemorySegment[size];
        Arrays.fill(segments, file.segment());
        offsets = new long[size];
        Arrays.setAll(places, index -> {
            long[] all = new long[size];
            Arrays.setAll(all, member -> index < 2 ? file.behindFlag(member, index) : file.stage(member, index));
            return new Places(all[self], all);
        });
    }

    /** Returns the longest block that goes to each peer in one step. */
    long cellBytes() {
        return cellBytes;
    }

    @Override
    public void begin(Call call, boolean mappable) {
        barrier.begin(call);
    }

    @Override
    public void reduceWhole(Call call, long sourceStart, long bytes, long destinationStart, boolean wantsResult) {
        if (bytes > stageBytes) {
            reduceInPieces(call, sourceStart, bytes, destinationStart, wantsResult);
            return;
        }
        MemorySegment source = call.source().segment();
        long[] parts = offerWhole(source, sourceStart, bytes, bytes);
        parts[self] = sourceStart;
        fold(call, source, parts, destinationStart, wantsResult ? bytes : 0);
    }

    private void reduceInPieces(Call call, long sourceStart, long bytes, long destinationStart, boolean wantsResult) {
        for (long end = bytes; end > 0; end -= stageBytes) {
            long at = Math.max(0, end - stageBytes);
            reduceWhole(call, sourceStart + at, end - at, destinationStart + at, wantsResult);
        }
    }

    @Override
    public void reduceBlocks(Call call, ByteBlocks given, long longest, long destinationStart) {
        MemorySegment source = call.source().segment();
        long at = longest;
        do {
            long piece = Math.min(at, cellBytes);
            at -= piece;
            long[] parts = offerBlocks(source, given, at, piece);
            parts[self] = given.start(self) + at;
            fold(call, source, parts, destinationStart + at, part(given.bytes(self), at, piece));
        } while (at != 0);
    }

    /** Waits for the peers' parts of a step, and folds them with this member's own. */
    @SuppressWarnings("NullAway") // The entry is set before each use; null is the cheapest way to let the source go.
    private void fold(Call call, MemorySegment source, long[] parts, long destinationStart, long bytes) {
        segments[self] = source;
        MemorySegment destination = call.destination().segment();
        barrier.countRead((size - 1) * bytes);
        barrier.await(call);
        reducer.reduce(call.type(), call.reduceOp(), segments, parts, size, destination, destinationStart, bytes);
        segments[self] = null;
    }

    /** A member checks and copies its own block while its flag is on the way, where that delays nobody. */
    @Override
    public void copy(Call call, Buffer source, ByteBlocks given, long longest, ByteBlocks taken) {
        long most = given.areSame() ? stageBytes : cellBytes;
        long at = longest;
        while (at > most) {
            at -= most;
            copyPiece(call, source, given, taken, at, most);
        }
        copyPiece(call, source, given, taken, 0, at);
    }

    private void copyPiece(Call call, Buffer buffer, ByteBlocks given, ByteBlocks taken, long at, long piece) {
        MemorySegment source = buffer.segment();
        long ownStart = given.start(self) + at;
        long[] parts = given.areSame()
                ? offerWhole(source, ownStart, part(given.bytes(self), at, piece), piece)
                : offerBlocks(source, given, at, piece);
        MemorySegment stages = file.segment();
        MemorySegment destination = call.destination().segment();
        long ownPlace = taken.start(self) + at;
        if (!Protocol.coincides(call, buffer, ownStart, ownPlace)) {
            Segments.copy(source, ownStart, destination, ownPlace, part(taken.bytes(self), at, piece));
        }
        barrier.await(call);
        for (int peer = next(self); peer != self; peer = next(peer)) {
            long length = part(taken.bytes(peer), at, piece);
            barrier.countRead(length);
            Segments.copy(stages, parts[peer], destination, taken.start(peer) + at, length);
        }
    }

    /** Stages one run for all peers, posts the step, and returns where the peers' runs of up to {@code piece} will be. */
    private long[] offerWhole(MemorySegment source, long start, long bytes, long piece) {
        Places step = placesFor(piece);
        Segments.copy(source, start, file.segment(), step.own(), bytes);
        barrier.post();
        return step.ofPeers();
    }

    /** Stages a piece of each peer's block, posts the step, and returns where their pieces for this member will be. */
    private long[] offerBlocks(MemorySegment source, ByteBlocks given, long at, long piece) {
        long last = (size - 2) * piece;
        Places step = placesFor(last + piece);
        // Pieces lie in the order of the readers after their writer. So this member's is last for the peer that follows
        // it.
        long cell = 0;
        for (int peer = next(self); peer != self; peer = next(peer), cell += piece) {
            Segments.copy(
                    source,
                    given.start(peer) + at,
                    file.segment(),
                    step.own() + cell,
                    part(given.bytes(peer), at, piece));
            offsets[peer] = step.ofPeers()[peer] + last - cell;
        }
        barrier.post();
        return offsets;
    }

    /** Returns the places of the next step, in which each member stages so many bytes. The fewest arrive with its flag. */
    private Places placesFor(long bytes) {
        return places[(int) (barrier.next() & 1) + (bytes <= ControlFile.BYTES_BEHIND_FLAG ? 0 : 2)];
    }

    private int next(int member) {
        return member + 1 == size ? 0 : member + 1;
    }

    /** Returns how much of a block lies in the piece that starts at {@code at}. */
    private static long part(long blockBytes, long at, long piece) {
        return Math.max(0, Math.min(blockBytes - at, piece));
    }

    @Override
    public void end(Call call) {
        barrier.end();
    }
}
