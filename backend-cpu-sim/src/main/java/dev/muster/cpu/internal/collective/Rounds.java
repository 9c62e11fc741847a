package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.ALLOCATION;
import static dev.muster.cpu.internal.collective.ControlFile.OFFSET;
import static dev.muster.cpu.internal.collective.ControlFile.STAGED;
import static dev.muster.cpu.internal.collective.ControlFile.STAGED_BYTES;

import dev.muster.collective.Call;
import dev.muster.cpu.internal.memory.Allocation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Shows each member the data that all members offer, wherever it is.
 *
 * <p>A member lends its source if peers can map it, and otherwise copies it through its stage, a window at a time; each
 * decides alone. There are as many rounds, of one step each, as the longest staged run needs, so when all lend there is
 * one. Members only ever read from each other, which is why a failed call cannot be written to afterwards.
 *
 * {@snippet :
 * rounds.offer(source, start, bytes, true);
 * do {
 *     rounds.advance(call);
 *     // read rounds.length(run) bytes at rounds.offset(member, position) of rounds.segment(member)
 * } while (rounds.hasMore());
 * }
 */
final class Rounds {
    private final ControlFile file;
    private final StepBarrier steps;
    private final ExposedAllocations loans;
    private final PeerMemory peers;
    private final int self;
    private final int size;
    private final long blockCellBytes;

    private MemorySegment source;
    private long sourceStart;
    private long sourceBytes;
    private @Nullable ByteBlocks blocks;
    private @Nullable Allocation loan;

    private final MemorySegment[] segments;

    /** For each member, where its source starts, or -1 if it is read from its stage. */
    private final long[] starts;

    private long cellBytes;
    private long done;
    private long longestStaged;
    private boolean anyLent;

    Rounds(ControlFile file, Membership roster, StepBarrier steps, ExposedAllocations loans, PeerMemory peers) {
        this.file = file;
        this.steps = steps;
        this.loans = loans;
        this.peers = peers;
        self = roster.self();
        size = roster.size();
        blockCellBytes = file.cellBytes(size);
        source = file.segment();
        segments = new MemorySegment[size];
        starts = new long[size];
    }

    /** Offers all readers the same run. A run that the call will write to while it is read is not {@code lendable}. */
    void offer(MemorySegment source, long start, long bytes, boolean lendable) {
        prepare(source, start, bytes, null, file.stageBytes(), lendable);
    }

    /** Offers each reader a run of its own. */
    void offerBlocks(MemorySegment source, ByteBlocks blocks, boolean lendable) {
        prepare(source, blocks.start(0), blocks.total(), blocks, blockCellBytes, lendable);
    }

    private void prepare(
            MemorySegment source,
            long start,
            long bytes,
            @Nullable ByteBlocks blocks,
            long cellBytes,
            boolean lendable) {
        this.source = source;
        this.sourceStart = start;
        this.sourceBytes = bytes;
        this.blocks = blocks;
        this.cellBytes = cellBytes;
        loan = lendable ? loans.lend(source, bytes) : null;
        done = -cellBytes;
    }

    /** Moves to the next window, and waits until every member's part of it can be read. */
    void advance(Call call) {
        done += cellBytes;
        if (loan == null) {
            stage();
        }
        if (done == 0) {
            describeSource();
        }
        steps.take(call);
        if (done == 0) {
            locateSources();
        }
    }

    private void stage() {
        long stage = file.stage(self, steps.next());
        if (blocks == null) {
            stage(sourceStart, sourceBytes, stage);
            return;
        }
        for (int reader = 0; reader < size; reader++) {
            if (reader != self) {
                stage(blocks.start(reader), blocks.bytes(reader), stage + cell(reader));
            }
        }
    }

    private void stage(long start, long bytes, long cell) {
        if (bytes > done) {
            MemorySegment.copy(source, start + done, file.segment(), cell, Math.min(cellBytes, bytes - done));
        }
    }

    private void describeSource() {
        long post = file.post(self, steps.next());
        longestStaged = loan != null ? 0 : blocks == null ? sourceBytes : blocks.longest();
        anyLent |= loan != null;
        segments[self] = source;
        starts[self] = sourceStart;
        file.set(post + ALLOCATION, loan == null ? STAGED : loan.id());
        file.set(post + OFFSET, loan == null ? -1 : loan.offsetOf(source) + sourceStart);
        file.set(post + STAGED_BYTES, longestStaged);
    }

    private void locateSources() {
        for (int member = 0; member < size; member++) {
            if (member != self) {
                long post = file.post(member, steps.current());
                long allocation = file.get(post + ALLOCATION);
                segments[member] = allocation == STAGED ? file.segment() : peers.of(member, allocation);
                starts[member] = file.get(post + OFFSET);
                longestStaged = Math.max(longestStaged, file.get(post + STAGED_BYTES));
                anyLent |= allocation != STAGED;
            }
        }
    }

    boolean hasMore() {
        return done + cellBytes < longestStaged;
    }

    /** Returns how much of every run earlier rounds have covered. */
    long done() {
        return done;
    }

    /** Returns how much of a run of the given size this round covers. The last takes all that is left of lent runs. */
    long length(long runBytes) {
        long left = Math.max(0, runBytes - done);
        return hasMore() ? Math.min(left, cellBytes) : left;
    }

    /** Returns the segment that holds each member's part of this round. */
    MemorySegment[] segments() {
        return segments;
    }

    /** Returns where this round starts in a member's segment, for the run at {@code position} of what it offered. */
    long offset(int member, long position) {
        if (starts[member] >= 0) {
            return starts[member] + position + done;
        }
        return file.stage(member, steps.current()) + (blocks == null ? 0 : cell(member));
    }

    /** Two members use the same cell for each other, so that a pair's swapped stages carry data both ways. */
    private long cell(int peer) {
        return (self + peer) % size * cellBytes;
    }

    /** Ends a call after its last read. If anyone lent memory, or {@code confirm} is set, that takes one more step. */
    void finish(Call call, boolean confirm) {
        if (anyLent || confirm) {
            steps.take(call);
        }
        anyLent = false;
        source = file.segment();
        segments[self] = source;
        steps.end();
        loans.recall();
    }
}
