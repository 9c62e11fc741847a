package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * The collective operations, as what each member offers and what it then reads. Whoever needs a result pulls it
 * straight from the members that have its parts, and a reduction reads all of them in one pass, in rank order.
 *
 * <p>Of N bytes among n members, a one-shot all-reduce has each read nN in one round. A two-shot one has each reduce
 * its own n-th and then collect the others', which is (2n - 1)N/n bytes in two rounds.
 *
 * <p>Large calls go from their last chunk to their first. Programs write and read forwards, so the end of a source is
 * what is still in the cache, and the start of the result is what they want there next.
 */
final class Algorithms {
    /** One-shot while a member reads no more than this from peers, which is where the two ways measured even. */
    private static final long ONE_SHOT_BYTES = 16 << 10;

    /** What each member reduces before peers collect it from its cache; 128 KiB to 4 MiB measured much alike. */
    private static final long TWO_SHOT_SHARE_BYTES = 256 << 10;

    /** Small enough that a chunk which one member has fetched is still in the shared cache for the others. */
    private static final long COPY_CHUNK_BYTES = 256 << 10;

    private final ControlFile file;
    private final Membership roster;
    private final StepBarrier steps;
    private final Rounds rounds;
    private final Lanes lanes;
    private final int self;
    private final int size;

    /**
     * In place, a lent line has to go back to its owner to be overwritten. A pair's stages measured a fifth faster
     * between cores that share no cache and a twentieth slower between others, but are too short for lanes.
     */
    private final boolean lendsInPlace;

    private final ByteBlocks given;
    private final ByteBlocks taken;

    /** For each member, where the run that this one reads lies in what it offered. */
    private final long[] positions;

    private final long[] offsets;

    Algorithms(
            ControlFile file,
            Membership roster,
            StepBarrier steps,
            Rounds rounds,
            Lanes lanes,
            boolean pairWantsLanes) {
        this.file = file;
        this.roster = roster;
        this.steps = steps;
        this.rounds = rounds;
        this.lanes = lanes;
        self = roster.self();
        size = roster.size();
        lendsInPlace = size > 2 || pairWantsLanes;
        given = new ByteBlocks(size);
        taken = new ByteBlocks(size);
        positions = new long[size];
        offsets = new long[size];
    }

    void allReduce(Call call) {
        steps.begin(call);
        long bytes = blockBytes(call);
        boolean inPlace = call.source().coincides(call.sourceOffset(), call.destination(), call.destinationOffset());
        if (bytes <= ONE_SHOT_BYTES / (size - 1)) {
            rounds.offer(call.source().segment(), sourceStart(call), bytes, !inPlace);
            reduceRounds(call, 0, destinationStart(call), bytes);
        } else {
            twoShot(call, bytes, !inPlace || lendsInPlace);
        }
        rounds.finish(call, false);
    }

    /** In place this is safe too: a member overwrites a peer's share only after that peer has said it is reduced. */
    private void twoShot(Call call, long bytes, boolean lends) {
        long chunk = TWO_SHOT_SHARE_BYTES * size;
        for (long at = (bytes - 1) / chunk * chunk; at >= 0; at -= chunk) {
            long length = Math.min(chunk, bytes - at);
            given.split(sourceStart(call) + at, length);
            taken.split(destinationStart(call) + at, length);
            rounds.offerBlocks(call.source().segment(), given, lends);
            reduceRounds(call, given.position(self), taken.start(self), taken.bytes(self));
            rounds.offer(call.destination().segment(), taken.start(self), taken.bytes(self), lends);
            rounds.advance(call);
            copyRounds(call, 0);
        }
    }

    void reduce(Call call) {
        steps.begin(call);
        rounds.offer(call.source().segment(), sourceStart(call), blockBytes(call), true);
        reduceRounds(call, 0, destinationStart(call), isRoot(call) ? blockBytes(call) : 0);
        rounds.finish(call, false);
    }

    void reduceScatter(Call call) {
        steps.begin(call);
        rounds.offerBlocks(call.source().segment(), given.of(call.sourceBlocks(), elementBytes(call)), true);
        reduceRounds(call, given.position(self), destinationStart(call), given.bytes(self));
        rounds.finish(call, false);
    }

    void broadcast(Call call) {
        steps.begin(call);
        rounds.offer(call.source().segment(), sourceStart(call), isRoot(call) ? blockBytes(call) : 0, true);
        taken.only(call.root(), destinationStart(call), blockBytes(call));
        collect(call, sourceStart(call), 0);
    }

    void allGather(Call call) {
        steps.begin(call);
        taken.of(call.destinationBlocks(), elementBytes(call));
        rounds.offer(call.source().segment(), sourceStart(call), taken.bytes(self), true);
        collect(call, sourceStart(call), 0);
    }

    /** Away from the root the destination is empty, and so are its blocks. */
    void gather(Call call) {
        steps.begin(call);
        taken.of(call.destinationBlocks(), elementBytes(call));
        rounds.offer(call.source().segment(), sourceStart(call), isRoot(call) ? 0 : blockBytes(call), true);
        collect(call, sourceStart(call), 0);
    }

    /** Away from the root the source is empty, and so are its blocks. */
    void scatter(Call call) {
        steps.begin(call);
        rounds.offerBlocks(call.source().segment(), given.of(call.sourceBlocks(), elementBytes(call)), true);
        taken.only(call.root(), destinationStart(call), blockBytes(call));
        collect(call, given.start(self), self * blockBytes(call));
    }

    void allToAll(Call call) {
        steps.begin(call);
        rounds.offerBlocks(call.source().segment(), given.of(call.sourceBlocks(), elementBytes(call)), true);
        taken.of(call.destinationBlocks(), elementBytes(call));
        if (!call.isUneven()) {
            collect(call, given.start(self), given.position(self));
            return;
        }
        for (int reader = 0; reader < size; reader++) {
            file.set(file.blockBytes(self, steps.next(), reader), given.bytes(reader));
            file.set(file.blockOffset(self, steps.next(), reader), given.position(reader));
        }
        rounds.advance(call);
        for (int member = 0; member < size; member++) {
            if (member != self) {
                checkBlock(call, member, file.get(file.blockBytes(member, steps.current(), self)));
                positions[member] = file.get(file.blockOffset(member, steps.current(), self));
            }
        }
        copyOwn(call, given.start(self));
        copyRounds(call);
        // Only the receiver sees a wrong count; the last step keeps all others from succeeding without it.
        rounds.finish(call, true);
    }

    private void checkBlock(Call call, int member, long sentBytes) {
        if (sentBytes != taken.bytes(member)) {
            int sender = roster.worldRank(member);
            int receiver = roster.worldRank(self);
            throw new CommunicationException(
                    Reason.MISMATCH,
                    List.of(sender, receiver),
                    "in all-to-all, rank " + sender + " sends " + sentBytes / elementBytes(call) + " " + call.type()
                            + " to rank " + receiver + ", which expects " + taken.bytes(member) / elementBytes(call));
        }
    }

    void barrier(Call call) {
        steps.begin(call);
        rounds.finish(call, true);
    }

    private void reduceRounds(Call call, long position, long destinationStart, long bytes) {
        MemorySegment destination = call.destination().segment();
        do {
            rounds.advance(call);
            for (int member = 0; member < size; member++) {
                offsets[member] = rounds.offset(member, position);
            }
            steps.countRead((size - 1) * rounds.length(bytes));
            lanes.reduce(
                    call.type(),
                    call.reduceOp(),
                    rounds.segments(),
                    offsets,
                    destination,
                    destinationStart + rounds.done(),
                    rounds.length(bytes));
        } while (rounds.hasMore());
    }

    /** Fills the runs of the destination: this member's from its own source, the others from what peers offer. */
    private void collect(Call call, long ownStart, long position) {
        rounds.advance(call);
        if (rounds.hasMore() || taken.longest() <= COPY_CHUNK_BYTES || lanes.splitsCopies()) {
            copyOwn(call, ownStart);
            copyRounds(call, position);
        } else {
            copyChunks(call, ownStart, position);
        }
        rounds.finish(call, false);
    }

    /** Copies all runs side by side. Members that read the same chunk then do so together, and it is fetched once. */
    private void copyChunks(Call call, long ownStart, long position) {
        MemorySegment destination = call.destination().segment();
        boolean movesOwn = movesOwn(call, ownStart);
        for (long at = (taken.longest() - 1) & -COPY_CHUNK_BYTES; at >= 0; at -= COPY_CHUNK_BYTES) {
            for (int member = 0; member < size; member++) {
                long length = Math.clamp(taken.bytes(member) - at, 0, COPY_CHUNK_BYTES);
                if (member != self) {
                    steps.countRead(length);
                    long start = rounds.offset(member, position + at);
                    lanes.copy(rounds.segments()[member], start, destination, taken.start(member) + at, length);
                } else if (movesOwn) {
                    lanes.copy(call.source().segment(), ownStart + at, destination, taken.start(self) + at, length);
                }
            }
        }
    }

    private boolean movesOwn(Call call, long start) {
        int element = elementBytes(call);
        return taken.bytes(self) > 0
                && !call.source().coincides(start / element, call.destination(), taken.start(self) / element);
    }

    private void copyOwn(Call call, long start) {
        if (movesOwn(call, start)) {
            lanes.copy(
                    call.source().segment(), start, call.destination().segment(), taken.start(self), taken.bytes(self));
        }
    }

    private void copyRounds(Call call, long position) {
        Arrays.fill(positions, position);
        copyRounds(call);
    }

    /** Copies the round that has begun, and all after it. Each member starts at its neighbour, to spread the reads. */
    private void copyRounds(Call call) {
        MemorySegment destination = call.destination().segment();
        while (true) {
            for (int distance = 1; distance < size; distance++) {
                int member = self + distance < size ? self + distance : self + distance - size;
                long length = rounds.length(taken.bytes(member));
                steps.countRead(length);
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

    private boolean isRoot(Call call) {
        return call.root() == self;
    }

    private static int elementBytes(Call call) {
        return call.type().bytes();
    }

    private static long blockBytes(Call call) {
        return call.count() * elementBytes(call);
    }

    private static long sourceStart(Call call) {
        return call.sourceOffset() * elementBytes(call);
    }

    private static long destinationStart(Call call) {
        return call.destinationOffset() * elementBytes(call);
    }
}
