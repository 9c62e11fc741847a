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
 * Shows each member the data that all members offer in the {@link MappedProtocol}, wherever it is.
 *
 * <p>A member exposes its source if peers can map it, and otherwise copies it through its stage, a window at a time; each
 * decides alone. A round is one step. There are as many rounds as the longest staged block needs, so when all members
 * expose their sources there is one.
 *
 * {@snippet :
 * rounds.offer(source, blocks, true);
 * do {
 *     rounds.advance(call);
 *     // read rounds.length(bytes) at rounds.offset(member, position) of rounds.segments()[member]
 * } while (rounds.hasMore());
 * }
 */
final class Rounds {
    private final ControlFile file;
    private final StepBarrier barrier;
    private final ExposedAllocations exposed;
    private final PeerMemory peers;
    private final int self;
    private final int size;
    private final MemorySegment[] segments;

    /** For each member, where its source starts, or -1 if it is read from its stage. */
    private final long[] starts;

    private ByteBlocks blocks;
    private @Nullable Allocation allocation;
    private long windowBytes;
    private long done;
    private long longestStaged;
    private boolean anyExposed;

    Rounds(ControlFile file, Membership membership, StepBarrier barrier, ExposedAllocations exposed, PeerMemory peers) {
        this.file = file;
        this.barrier = barrier;
        this.exposed = exposed;
        this.peers = peers;
        self = membership.self();
        size = membership.size();
        segments = new MemorySegment[size];
        starts = new long[size];
        blocks = new ByteBlocks(0);
    }

    /** Offers each reader its block. Either all members give every reader the same block, or none does. */
    void offer(MemorySegment source, ByteBlocks blocks, boolean mappable) {
        this.blocks = blocks;
        segments[self] = source;
        starts[self] = blocks.start(0);
        windowBytes = blocks.areSame() ? file.stageBytes() : file.cellBytes(size - 1);
        allocation = mappable ? exposed.expose(source, blocks.total()) : null;
        done = -windowBytes;
    }

    /** Moves to the next window, and waits until every member's part of it can be read. */
    void advance(Call call) {
        done += windowBytes;
        if (allocation == null) {
            stage();
        }
        if (done == 0) {
            describeSource();
        }
        barrier.take(call);
        if (done == 0) {
            locateSources();
        }
    }

    private void stage() {
        long stage = file.stage(self, barrier.next());
        for (int distance = 1; distance < (blocks.areSame() ? 2 : size); distance++) {
            int reader = (self + distance) % size;
            long length = Math.min(windowBytes, blocks.bytes(reader) - done);
            if (length > 0) {
                MemorySegment.copy(
                        segments[self],
                        blocks.start(reader) + done,
                        file.segment(),
                        stage + cell(self, reader),
                        length);
            }
        }
    }

    private void describeSource() {
        long post = file.post(self, barrier.next());
        longestStaged = allocation == null ? blocks.longest() : 0;
        anyExposed |= allocation != null;
        file.set(post + ALLOCATION, allocation == null ? STAGED : allocation.id());
        file.set(post + OFFSET, allocation == null ? -1 : allocation.offsetOf(segments[self]) + starts[self]);
        file.set(post + STAGED_BYTES, longestStaged);
    }

    private void locateSources() {
        for (int member = 0; member < size; member++) {
            if (member != self) {
                long post = file.post(member, barrier.current());
                long id = file.get(post + ALLOCATION);
                segments[member] = id == STAGED ? file.segment() : peers.of(member, id);
                starts[member] = file.get(post + OFFSET);
                longestStaged = Math.max(longestStaged, file.get(post + STAGED_BYTES));
                anyExposed |= id != STAGED;
            }
        }
    }

    boolean hasMore() {
        return done + windowBytes < longestStaged;
    }

    /** Returns how much of every block earlier rounds have covered. */
    long done() {
        return done;
    }

    /** Returns how much of a block this round covers. The last round takes all that is left of exposed blocks. */
    long length(long blockBytes) {
        long left = Math.max(0, blockBytes - done);
        return hasMore() ? Math.min(left, windowBytes) : left;
    }

    /** Returns the segment that holds each member's part of this round. */
    MemorySegment[] segments() {
        return segments;
    }

    /** Returns where this round starts in a member's segment, for the block at {@code position} of what it offered. */
    long offset(int member, long position) {
        return starts[member] >= 0
                ? starts[member] + position + done
                : file.stage(member, barrier.current()) + cell(member, self);
    }

    /** Returns where a reader's window lies in a writer's stage. */
    private long cell(int writer, int reader) {
        return blocks.areSame() ? 0 : Math.floorMod(reader - writer - 1, size) * windowBytes;
    }

    /** Ends a call after its last read. If anyone exposed memory, or {@code confirm} is set, that takes one more step. */
    void finish(Call call, boolean confirm) {
        if (anyExposed || confirm) {
            barrier.take(call);
        }
        anyExposed = false;
        segments[self] = file.segment();
        barrier.end();
        exposed.withdraw();
    }
}
