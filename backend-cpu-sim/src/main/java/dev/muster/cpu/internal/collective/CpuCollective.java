package dev.muster.cpu.internal.collective;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.cpu.internal.reduce.Reducer;
import dev.muster.internal.backend.CoreCall;

/**
 * One member's end of a group in shared memory. It states each operation as the blocks that a member gives and takes,
 * and {@link Thresholds} picks the {@link Protocol} that moves them. Threads and processes use the same files and code.
 */
final class CpuCollective implements Collective {
    /** What each member reduces before peers map it from its cache; 128 KiB to 4 MiB measured much alike. */
    private static final long MAPPED_SHARE_BYTES = 256 << 10;

    private final Membership membership;
    private final Thresholds thresholds;
    private final Runnable unmap;
    private final ExposedAllocations exposed;
    private final PeerMemory peers;
    private final StepBarrier barrier;
    private final StagedProtocol staged;
    private final MappedProtocol mapped;
    private final PointToPoint pointToPoint;
    private final int self;
    private final int size;
    private final ByteBlocks given;
    private final ByteBlocks taken;

    /** Runs {@code unmap} when it is closed, and no longer needs the control file. */
    CpuCollective(
            GroupContext group,
            ControlFile file,
            Membership membership,
            ExposedAllocations exposed,
            Thresholds thresholds,
            Runnable unmap) {
        this.membership = membership;
        this.exposed = exposed;
        this.thresholds = thresholds;
        this.unmap = unmap;
        self = membership.self();
        size = membership.size();
        PeerWait wait = new PeerWait(membership, group.timeout(), group.owner().worldSize());
        Lanes lanes = new Lanes(group.owner(), membership);
        peers = new PeerMemory(membership, SharedMemory.of(group.owner()).peerMappings());
        barrier = new StepBarrier(file, membership, wait);
        staged = new StagedProtocol(
                file, membership, barrier, Reducer.create(group.owner().settings()));
        mapped = new MappedProtocol(
                file, membership, barrier, new Rounds(file, membership, barrier, exposed, peers), lanes);
        pointToPoint = new PointToPoint(file, membership, barrier, wait, exposed, peers, lanes);
        given = new ByteBlocks(size);
        taken = new ByteBlocks(size);
    }

    @Override
    public void exchange(Call call, Batch batch) {
        pointToPoint.exchange(call, batch);
    }

    @Override
    public void allReduce(Call call) {
        long bytes = blockBytes(call);
        Variant variant = thresholds.forAllReduce(bytes);
        boolean mappable = !variant.staged && (!isInPlace(call) || (variant.twoShot && thresholds.mapsInPlace()));
        Protocol protocol = begin(call, variant, mappable);
        if (variant.twoShot) {
            twoShot(call, protocol, bytes, size * (variant.staged ? staged.cellBytes() : MAPPED_SHARE_BYTES));
        } else {
            protocol.reduceWhole(call, sourceStart(call), bytes, destinationStart(call), true);
        }
        protocol.end(call);
    }

    /**
     * Each member reduces its share of a chunk, and then collects the others' shares. That is safe in place, since a member
     * overwrites a peer's share only after the peer has said that it is reduced. The last chunk goes first, as in {@link
     * StagedProtocol}.
     */
    private void twoShot(Call call, Protocol protocol, long bytes, long chunk) {
        for (long at = Math.max(0, bytes - 1) / chunk * chunk; at >= 0; at -= chunk) {
            long length = Math.min(chunk, bytes - at);
            taken.split(destinationStart(call) + at, length);
            long longest = taken.longest();
            protocol.reduceBlocks(call, given.split(sourceStart(call) + at, length), longest, taken.start(self));
            protocol.copy(call, call.destination(), given.same(taken.start(self), taken.bytes(self)), longest, taken);
        }
    }

    @Override
    public void reduce(Call call) {
        long bytes = blockBytes(call);
        Protocol protocol = begin(call, thresholds.forRooted(bytes), true);
        protocol.reduceWhole(call, sourceStart(call), bytes, destinationStart(call), isRoot(call));
        protocol.end(call);
    }

    @Override
    public void reduceScatter(Call call) {
        long block = blockBytes(call);
        Protocol protocol = begin(call, thresholds.forBlocks(call, (size - 1) * block), true);
        protocol.reduceBlocks(call, given.of(call, call.sourceBlocks()), block, destinationStart(call));
        protocol.end(call);
    }

    @Override
    public void broadcast(Call call) {
        long bytes = blockBytes(call);
        given.same(sourceStart(call), isRoot(call) ? bytes : 0);
        taken.only(call.root(), destinationStart(call), bytes);
        copy(call, thresholds.forRooted(bytes));
    }

    @Override
    public void allGather(Call call) {
        taken.of(call, call.destinationBlocks());
        given.same(sourceStart(call), taken.bytes(self));
        copy(call, thresholds.forBlocks(call, blockBytes(call)));
    }

    /** Away from the root the destination is empty, and so are its blocks. */
    @Override
    public void gather(Call call) {
        taken.of(call, call.destinationBlocks());
        given.same(sourceStart(call), isRoot(call) ? 0 : blockBytes(call));
        copy(call, thresholds.forRooted(blockBytes(call)));
    }

    @Override
    public void scatter(Call call) {
        long block = blockBytes(call);
        var _ = isRoot(call) ? given.even(sourceStart(call), block) : given.emptyAt(block);
        taken.only(call.root(), destinationStart(call), block);
        copy(call, thresholds.forRooted((size - 1) * block));
    }

    @Override
    public void allToAll(Call call) {
        given.of(call, call.sourceBlocks());
        taken.of(call, call.destinationBlocks());
        copy(call, thresholds.forBlocks(call, (size - 1) * blockBytes(call)));
    }

    /** Performs a call that only moves the blocks {@code given} to the places {@code taken}. */
    private void copy(Call call, Variant variant) {
        Protocol protocol = begin(call, variant, true);
        protocol.copy(call, call.source(), given, blockBytes(call), taken);
        protocol.end(call);
    }

    @Override
    public void barrier(Call call) {
        barrier.begin(call);
        barrier.take(call);
        barrier.end();
    }

    private Protocol begin(Call call, Variant variant, boolean mappable) {
        if (call instanceof CoreCall own) {
            own.setAlgorithm(variant.algorithm);
        }
        Protocol protocol = variant.staged ? staged : mapped;
        protocol.begin(call, mappable);
        return protocol;
    }

    private static boolean isInPlace(Call call) {
        return call.source().coincides(call.sourceOffset(), call.destination(), call.destinationOffset());
    }

    private boolean isRoot(Call call) {
        return call.root() == self;
    }

    private static long blockBytes(Call call) {
        return call.count() * call.type().bytes();
    }

    private static long sourceStart(Call call) {
        return call.sourceOffset() * call.type().bytes();
    }

    private static long destinationStart(Call call) {
        return call.destinationOffset() * call.type().bytes();
    }

    StepBarrier.Cost cost() {
        return barrier.cost();
    }

    @Override
    public void check() {
        membership.checkNoFailure();
    }

    @Override
    public void abort(CommunicationException cause) {
        membership.announceFailure(cause);
        if (cause.reason() == Reason.PEER_DIED) {
            membership.removeFilesOfDeadMembers();
        }
    }

    @Override
    public void close() {
        membership.announceClose();
        exposed.abandon();
        peers.close();
        unmap.run();
    }
}
