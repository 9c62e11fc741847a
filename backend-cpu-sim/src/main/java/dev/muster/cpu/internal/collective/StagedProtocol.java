package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.cpu.internal.reduce.Reducer;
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
    private final long cellBytes;
    private final MemorySegment[] segments;
    private final long[] offsets;

    StagedProtocol(ControlFile file, Membership membership, StepBarrier barrier, Reducer reducer) {
        this.file = file;
        this.barrier = barrier;
        this.reducer = reducer;
        self = membership.self();
        size = membership.size();
        cellBytes = file.cellBytes(size - 1);
        segments = new MemorySegment[size];
        Arrays.fill(segments, file.segment());
        offsets = new long[size];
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
    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"
    }) // Only to skip the collector's barrier when nothing changes.
    public void reduce(Call call, ByteBlocks given, long longest, long destinationStart, long bytes) {
        MemorySegment source = call.source().segment();
        MemorySegment destination = call.destination().segment();
        if (segments[self] != source) {
            segments[self] = source;
        }
        long at = longest;
        do {
            long piece = Math.min(at, given.areSame() ? file.stageBytes() : cellBytes);
            at -= piece;
            offer(source, given, at, piece);
            long length = part(bytes, at, piece);
            offsets[self] = given.start(self) + at;
            barrier.countRead((size - 1) * length);
            barrier.await(call);
            reducer.reduce(
                    call.type(), call.reduceOp(), segments, offsets, size, destination, destinationStart + at, length);
        } while (at != 0);
    }

    /** A member copies its own block while its flag is on the way. */
    @Override
    public void copy(
            Call call, MemorySegment source, ByteBlocks given, long longest, ByteBlocks taken, boolean copiesOwn) {
        MemorySegment destination = call.destination().segment();
        long at = longest;
        do {
            long piece = Math.min(at, given.areSame() ? file.stageBytes() : cellBytes);
            at -= piece;
            offer(source, given, at, piece);
            if (copiesOwn) {
                copy(
                        source,
                        given.start(self) + at,
                        destination,
                        taken.start(self) + at,
                        part(taken.bytes(self), at, piece));
            }
            barrier.await(call);
            for (int peer = next(self); peer != self; peer = next(peer)) {
                long length = part(taken.bytes(peer), at, piece);
                barrier.countRead(length);
                copy(file.segment(), offsets[peer], destination, taken.start(peer) + at, length);
            }
        } while (at != 0);
    }

    /** Stages a piece of each block, posts the step, and notes where each peer's piece for this member will be. */
    private void offer(MemorySegment source, ByteBlocks given, long at, long piece) {
        long step = barrier.next();
        long cell = given.areSame() ? 0 : piece;
        long staged = piece + (size - 2) * cell;
        long place = file.message(self, step, staged);
        int reader = next(self);
        do {
            copy(source, given.start(reader) + at, file.segment(), place, part(given.bytes(reader), at, piece));
            place += cell;
            reader = next(reader);
        } while (cell != 0 && reader != self);
        barrier.post();

        // Cells are in the order of the readers after the writer, so this member is last for the peer that follows it.
        long within = staged - piece;
        for (int writer = next(self); writer != self; writer = next(writer), within -= cell) {
            offsets[writer] = file.message(writer, step, staged) + within;
        }
    }

    private int next(int member) {
        return member + 1 == size ? 0 : member + 1;
    }

    /** Returns how much of a block lies in the piece that starts at {@code at}. */
    private static long part(long blockBytes, long at, long piece) {
        return Math.max(0, Math.min(blockBytes - at, piece));
    }

    private static void copy(MemorySegment from, long fromAt, MemorySegment to, long toAt, long bytes) {
        if (bytes > 0) {
            MemorySegment.copy(from, fromAt, to, toAt, bytes);
        }
    }

    @Override
    public void end(Call call) {
        barrier.end();
    }
}
