package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * Moves data by letting peers read it in place, through their own mappings of a member's buffer. A reduction reads all
 * its parts in one pass. Memory that peers cannot map takes a detour through its owner's stage; see {@link Rounds}.
 */
final class MappedProtocol implements Protocol {
    /** Small enough that a chunk which one member has fetched is still in the shared cache for the others. */
    private static final long COPY_CHUNK_BYTES = 256 << 10;

    private final ControlFile file;
    private final Membership membership;
    private final StepBarrier barrier;
    private final Rounds rounds;
    private final Lanes lanes;
    private final int self;
    private final int size;

    /** For each member, where the block that this one reads lies in what it offers. */
    private final long[] positions;

    private final long[] offsets;
    private final ByteBlocks whole;
    private boolean mappable;

    MappedProtocol(ControlFile file, Membership membership, StepBarrier barrier, Rounds rounds, Lanes lanes) {
        this.file = file;
        this.membership = membership;
        this.barrier = barrier;
        this.rounds = rounds;
        this.lanes = lanes;
        self = membership.self();
        size = membership.size();
        positions = new long[size];
        offsets = new long[size];
        whole = new ByteBlocks(size);
    }

    @Override
    public void begin(Call call, boolean mappable) {
        this.mappable = mappable;
        barrier.begin(call);
    }

    @Override
    public void reduceWhole(Call call, long sourceStart, long bytes, long destinationStart, boolean wantsResult) {
        reduce(call, whole.same(sourceStart, bytes), destinationStart, wantsResult ? bytes : 0);
    }

    @Override
    public void reduceBlocks(Call call, ByteBlocks given, long longest, long destinationStart) {
        reduce(call, given, destinationStart, given.bytes(self));
    }

    private void reduce(Call call, ByteBlocks given, long destinationStart, long bytes) {
        MemorySegment destination = call.destination().segment();
        rounds.offer(call.source().segment(), given, mappable);
        do {
            rounds.advance(call);
            for (int member = 0; member < size; member++) {
                offsets[member] = rounds.offset(member, given.position(self));
            }
            long length = rounds.length(bytes);
            barrier.countRead((size - 1) * length);
            lanes.reduce(
                    call.type(),
                    call.reduceOp(),
                    rounds.segments(),
                    offsets,
                    destination,
                    destinationStart + rounds.done(),
                    length);
        } while (rounds.hasMore());
    }

    @Override
    public void copy(Call call, Buffer buffer, ByteBlocks given, long longest, ByteBlocks taken) {
        MemorySegment source = buffer.segment();
        rounds.offer(source, given, mappable);
        if (isUnevenAllToAll(call)) {
            tradePositions(call, given, taken);
        } else {
            Arrays.fill(positions, given.position(self));
            rounds.advance(call);
        }

        MemorySegment destination = call.destination().segment();
        boolean copiesOwn = !Protocol.coincides(call, buffer, given.start(self), taken.start(self));
        boolean blockByBlock = rounds.hasMore() || taken.longest() <= COPY_CHUNK_BYTES || lanes.splitsCopies();
        if (blockByBlock) {
            lanes.copy(source, given.start(self), destination, taken.start(self), copiesOwn ? taken.bytes(self) : 0);
            copyRounds(call, taken);
            return;
        }
        // All blocks go side by side, from their ends. Members then read the same chunk together, and it is fetched
        // once.
        for (long at = (taken.longest() - 1) & -COPY_CHUNK_BYTES; at >= 0; at -= COPY_CHUNK_BYTES) {
            for (int member = 0; member < size; member++) {
                long length = Math.clamp(taken.bytes(member) - at, 0, COPY_CHUNK_BYTES);
                if (member != self) {
                    barrier.countRead(length);
                    lanes.copy(
                            rounds.segments()[member],
                            rounds.offset(member, positions[member] + at),
                            destination,
                            taken.start(member) + at,
                            length);
                } else if (copiesOwn) {
                    lanes.copy(source, given.start(self) + at, destination, taken.start(self) + at, length);
                }
            }
        }
    }

    /** Copies the round that has begun, and all after it. Each member starts at its neighbour, to spread the reads. */
    private void copyRounds(Call call, ByteBlocks taken) {
        MemorySegment destination = call.destination().segment();
        while (true) {
            for (int distance = 1; distance < size; distance++) {
                int member = (self + distance) % size;
                long length = rounds.length(taken.bytes(member));
                barrier.countRead(length);
                lanes.copy(
                        rounds.segments()[member],
                        rounds.offset(member, positions[member]),
                        destination,
                        taken.start(member) + rounds.done(),
                        length);
            }
            if (!rounds.hasMore()) {
                return;
            }
            rounds.advance(call);
        }
    }

    private static boolean isUnevenAllToAll(Call call) {
        return call.isUneven() && call.operation() == Operation.ALL_TO_ALL;
    }

    /** Takes the first round of an uneven all-to-all, in which only a block's sender knows where it lies. */
    private void tradePositions(Call call, ByteBlocks given, ByteBlocks taken) {
        for (int reader = 0; reader < size; reader++) {
            file.set(file.blockBytes(self, barrier.next(), reader), given.bytes(reader));
            file.set(file.blockOffset(self, barrier.next(), reader), given.position(reader));
        }
        rounds.advance(call);
        for (int member = 0; member < size; member++) {
            if (member != self) {
                checkBlock(
                        call, member, file.get(file.blockBytes(member, barrier.current(), self)), taken.bytes(member));
                positions[member] = file.get(file.blockOffset(member, barrier.current(), self));
            }
        }
    }

    private void checkBlock(Call call, int member, long sentBytes, long expectedBytes) {
        if (sentBytes != expectedBytes) {
            int sender = membership.worldRank(member);
            int receiver = membership.worldRank(self);
            int element = call.type().bytes();
            throw new CommunicationException(
                    Reason.MISMATCH,
                    List.of(sender, receiver),
                    "in all-to-all, rank " + sender + " sends " + sentBytes / element + " " + call.type() + " to rank "
                            + receiver + ", which expects " + expectedBytes / element);
        }
    }

    /** Only its receiver sees that an uneven block has the wrong count, so the others wait for it in a closing step. */
    @Override
    public void end(Call call) {
        rounds.finish(call, isUnevenAllToAll(call));
    }
}
