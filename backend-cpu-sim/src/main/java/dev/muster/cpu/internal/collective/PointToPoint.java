package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.PIECE;
import static dev.muster.cpu.internal.collective.ControlFile.PIECE_ALLOCATION;
import static dev.muster.cpu.internal.collective.ControlFile.PIECE_BYTES;
import static dev.muster.cpu.internal.collective.ControlFile.PIECE_COUNT;
import static dev.muster.cpu.internal.collective.ControlFile.PIECE_OFFSET;
import static dev.muster.cpu.internal.collective.ControlFile.PIECE_TYPE;
import static dev.muster.cpu.internal.collective.ControlFile.STAGED;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.internal.backend.CallSignature;
import dev.muster.memory.DataType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives. A sender describes one piece at a time in its outbox for the receiver, who copies it and answers
 * with a receipt. Memory that the receiver can map is a single piece, and foreign memory as many as it takes to pass
 * through the stage.
 *
 * <p>A send ends with its last receipt. So the stage of the next collective step, which no peer is reading, can serve
 * here and is free again before that step. A piece's number releases its description and data, and a receipt releases
 * the receiver's reads of both, so the sender may then overwrite them.
 */
@SuppressWarnings("EnumOrdinal") // Members have agreed on a version, and the ordinals never outlive the group.
final class PointToPoint {
    private static final int NONE = -1;

    private final ControlFile file;
    private final Membership membership;
    private final StepBarrier barrier;
    private final PeerWait wait;
    private final ExposedAllocations exposed;
    private final PeerMemory peers;
    private final Lanes lanes;
    private final int self;
    private final PeerWait.Awaited awaited = new UnfinishedTransfers();

    /** For each transfer of the batch, the next one in the same channel. */
    private int[] following = {};

    /** Made at the first exchange, which a large group may never have. */
    private Channel[] outgoing = {};

    private Channel[] incoming = {};
    private int unfinished;

    /** One direction between this member and one peer. */
    private static final class Channel {
        /** The pieces posted or taken since the group was formed. */
        long pieces;

        int transfer = NONE;
        long bytesDone;
        boolean inFlight;
        long cell;
    }

    PointToPoint(
            ControlFile file,
            Membership membership,
            StepBarrier barrier,
            PeerWait wait,
            ExposedAllocations exposed,
            PeerMemory peers,
            Lanes lanes) {
        this.file = file;
        this.membership = membership;
        this.barrier = barrier;
        this.wait = wait;
        this.exposed = exposed;
        this.peers = peers;
        this.lanes = lanes;
        self = membership.self();
    }

    private void openChannels() {
        outgoing = new Channel[membership.size()];
        incoming = new Channel[membership.size()];
        Arrays.setAll(outgoing, _ -> new Channel());
        Arrays.setAll(incoming, _ -> new Channel());
    }

    /** Runs a batch, staging in the stage of the next step. */
    void exchange(Call call, Batch batch) {
        if (outgoing.length == 0) {
            openChannels();
        }
        long cellBytes = queue(batch, file.stage(self, barrier.next()));
        CommunicationException failure = membership.failure(awaited);
        if (failure != null) {
            throw failure;
        }
        while (unfinished > 0) {
            boolean moved = false;
            for (int peer = 0; peer < outgoing.length; peer++) {
                moved |= outgoing[peer].transfer != NONE && send(batch, peer, cellBytes);
                moved |= incoming[peer].transfer != NONE && receive(batch, peer);
            }
            if (moved) {
                wait.reset();
            } else {
                wait.pause(call, awaited);
            }
        }
        exposed.withdraw();
    }

    /** Queues the transfers in their channels, shares the stage among the receivers, and returns each one's share. */
    private long queue(Batch batch, long stage) {
        if (following.length < batch.size()) {
            following = new int[batch.size()];
        }
        int receivers = 0;
        for (int i = batch.size() - 1; i >= 0; i--) {
            Transfer transfer = batch.get(i);
            Channel channel = (transfer.isSend() ? outgoing : incoming)[checkPeer(transfer)];
            receivers += transfer.isSend() && channel.transfer == NONE ? 1 : 0;
            following[i] = channel.transfer;
            channel.transfer = i;
        }
        unfinished = batch.size();
        long cellBytes = file.cellBytes(Math.max(1, receivers));
        long cell = stage;
        for (Channel channel : outgoing) {
            channel.cell = cell;
            cell += channel.transfer == NONE ? 0 : cellBytes;
        }
        return cellBytes;
    }

    /** A wrapper's batches come here without passing the checks that a program's do. */
    private int checkPeer(Transfer transfer) {
        transfer.buffer().checkRange(transfer.offset(), transfer.count());
        if (transfer.peer() == self || transfer.peer() < 0 || transfer.peer() >= outgoing.length) {
            throw new IllegalArgumentException(transfer + " names no peer of member " + self);
        }
        return transfer.peer();
    }

    private boolean send(Batch batch, int peer, long cellBytes) {
        Channel channel = outgoing[peer];
        Transfer transfer = batch.get(channel.transfer);
        if (!channel.inFlight) {
            post(transfer, channel, cellBytes);
            return true;
        }
        if (file.getAcquire(file.receipt(peer, self)) != channel.pieces) {
            return false;
        }
        channel.inFlight = false;
        finishIfDone(channel, transfer);
        return true;
    }

    private void post(Transfer transfer, Channel channel, long cellBytes) {
        MemorySegment source = transfer.buffer().segment();
        long start = start(transfer) + channel.bytesDone;
        long left = bytes(transfer) - channel.bytesDone;
        Allocation allocation = exposed.expose(source, left);
        long piece = allocation == null ? Math.min(left, cellBytes) : left;
        if (allocation == null) {
            MemorySegment.copy(source, start, file.segment(), channel.cell, piece);
        }
        long outbox = file.outbox(self, transfer.peer());
        file.set(outbox + PIECE_TYPE, transfer.buffer().type().ordinal());
        file.set(outbox + PIECE_COUNT, transfer.count());
        file.set(outbox + PIECE_ALLOCATION, allocation == null ? STAGED : allocation.id());
        file.set(outbox + PIECE_OFFSET, allocation == null ? channel.cell : allocation.offsetOf(source) + start);
        file.set(outbox + PIECE_BYTES, piece);
        file.setRelease(outbox + PIECE, ++channel.pieces);
        channel.bytesDone += piece;
        channel.inFlight = true;
    }

    private boolean receive(Batch batch, int peer) {
        Channel channel = incoming[peer];
        long outbox = file.outbox(peer, self);
        if (file.getAcquire(outbox + PIECE) == channel.pieces) {
            return false;
        }
        Transfer transfer = batch.get(channel.transfer);
        checkMatches(transfer, file.get(outbox + PIECE_TYPE), file.get(outbox + PIECE_COUNT));
        long id = file.get(outbox + PIECE_ALLOCATION);
        long piece = file.get(outbox + PIECE_BYTES);
        lanes.copy(
                id == STAGED ? file.segment() : peers.of(peer, id),
                file.get(outbox + PIECE_OFFSET),
                transfer.buffer().segment(),
                start(transfer) + channel.bytesDone,
                piece);
        membership.checkStillExposed(peer);
        file.setRelease(file.receipt(self, peer), ++channel.pieces);
        channel.bytesDone += piece;
        finishIfDone(channel, transfer);
        return true;
    }

    private void checkMatches(Transfer receive, long type, long count) {
        if (type != receive.buffer().type().ordinal() || count != receive.count()) {
            int sender = membership.worldRank(receive.peer());
            int receiver = membership.worldRank(self);
            throw new CommunicationException(
                    Reason.MISMATCH,
                    List.of(sender, receiver),
                    "rank " + sender + " sends " + count + " " + DataType.values()[(int) type] + " to rank " + receiver
                            + ", which expects " + receive.count() + " "
                            + receive.buffer().type());
        }
    }

    private void finishIfDone(Channel channel, Transfer transfer) {
        if (channel.bytesDone == bytes(transfer)) {
            channel.transfer = following[channel.transfer];
            channel.bytesDone = 0;
            unfinished--;
        }
    }

    /** The peers with which this member still has a transfer to finish. */
    private final class UnfinishedTransfers implements PeerWait.Awaited {
        @Override
        public boolean test(int peer) {
            return outgoing[peer].transfer != NONE || incoming[peer].transfer != NONE;
        }

        /**
         * A peer that has posted the next step stays in its collective call until this member posts too, so it can never
         * finish the transfer. One that is merely late, or busy with other members, has posted nothing. If it finished
         * the transfer just before it posted, the waiter's last look finds that.
         */
        @Override
        public @Nullable CommunicationException mismatch() {
            for (int peer = 0; peer < outgoing.length; peer++) {
                CallSignature theirs = test(peer) ? barrier.callAhead(peer) : null;
                if (theirs != null) {
                    int own = membership.worldRank(self);
                    int other = membership.worldRank(peer);
                    String transfer = outgoing[peer].transfer != NONE ? " sends to rank " : " receives from rank ";
                    return new CommunicationException(
                            Reason.MISMATCH,
                            List.of(own, other),
                            "rank " + own + transfer + other + ", but rank " + other + " called " + theirs);
                }
            }
            return null;
        }
    }

    private static long start(Transfer transfer) {
        return transfer.offset() * transfer.buffer().type().bytes();
    }

    private static long bytes(Transfer transfer) {
        return transfer.count() * transfer.buffer().type().bytes();
    }
}
