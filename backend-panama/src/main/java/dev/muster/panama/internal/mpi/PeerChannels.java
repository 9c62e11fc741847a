package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.panama.internal.mpi.ChunkStream.Inbound;
import dev.muster.panama.internal.mpi.ChunkStream.Outbound;
import dev.muster.panama.internal.mpi.ChunkStream.Route;
import dev.muster.panama.internal.mpi.ControlMessage.Kind;
import dev.muster.panama.internal.mpi.MpiMessenger.Received;
import dev.muster.panama.internal.mpi.MpiMessenger.Receiver;
import dev.muster.panama.internal.mpi.MpiTransport.Requests;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A member's channels to all its peers, with the control messages and the memory that they share.
 *
 * <p>MPI cannot take back a send, so the channels outlive {@link #close}. In the background they wait for each peer to
 * close too, take in whatever it still sent, and only then free their stages. Nothing of a group then remains inside
 * MPI.
 */
final class PeerChannels {
    private final MpiSession session;
    private final int self;
    private final Arena arena = Arena.ofShared();
    private final Requests requests;
    private final Receiver controlMessages;
    private final List<PeerChannel> channels = new ArrayList<>();
    private volatile @Nullable ControlMessage failure;

    PeerChannels(MpiSession session, GroupContext group, List<MemberAddress> addresses) {
        this.session = session;
        self = group.rank();
        int ownRank = group.members().get(self);
        requests = session.transport().newRequests(2 * ChunkStream.DEPTH * (group.size() - 1), arena);
        MemberAddress own = addresses.get(self);
        controlMessages = session.messenger().receiver(own.controlTag());
        int chunkBytes =
                addresses.stream().mapToInt(MemberAddress::chunkBytes).min().orElseThrow();
        for (int member = 0; member < group.size(); member++) {
            if (member != self) {
                MemberAddress peer = addresses.get(member);
                int rank = group.members().get(member);
                int slot = 2 * ChunkStream.DEPTH * channels.size();
                Route out = new Route(requests, slot, arena, chunkBytes, peer.process(), peer.dataTag());
                Route in =
                        new Route(requests, slot + ChunkStream.DEPTH, arena, chunkBytes, peer.process(), own.dataTag());
                channels.add(new PeerChannel(rank, peer, new Outbound(out), new Inbound(in, ownRank, rank)));
            }
        }
    }

    PeerChannel to(int member) {
        return channels.get(member < self ? member : member - 1);
    }

    /** Returns the world ranks of the peers whose channels meet a condition. */
    List<Integer> ranks(Predicate<PeerChannel> condition) {
        return channels.stream().filter(condition).map(channel -> channel.rank).toList();
    }

    /** Lets MPI move the chunks in flight. */
    void poll() {
        requests.test();
    }

    /** Reads the peers' control messages, on any thread. */
    synchronized void readControlMessages() {
        for (Received message : controlMessages.collect()) {
            ControlMessage status = ControlMessage.decode(message.contents());
            to(status.member()).status = status;
            // A peer that failed only because another closed does not put in doubt the calls that had completed there.
            if (failure == null && status.kind() == Kind.FAILED && status.reason() != Reason.PEER_CLOSED) {
                failure = status;
            }
        }
    }

    /** Throws if a peer is known to have failed. */
    void checkHealthy() {
        ControlMessage first = failure;
        if (first != null) {
            throw first.toException();
        }
    }

    /** Throws if a peer has left that the present exchange needs. */
    void checkPeersPresent() {
        channels.forEach(PeerChannel::checkPeerPresent);
    }

    void announceOpening() {
        channels.forEach(channel -> tell(channel, ControlMessage.opened(self)));
    }

    /** A chunk that is still in flight may stay so until this member closes, so the peer is not promised it. */
    void announceFailure(CommunicationException cause) {
        for (PeerChannel channel : channels) {
            tell(
                    channel,
                    ControlMessage.of(Kind.FAILED, self, channel.outbound.finished, channel.inbound.finished, cause));
        }
    }

    /**
     * Tells the peers, who throw {@code cause} if they need this member again, and finishes the rest in the background.
     */
    void close(CommunicationException cause) {
        try {
            for (PeerChannel channel : channels) {
                tell(
                        channel,
                        ControlMessage.of(Kind.CLOSED, self, channel.outbound.stop(), channel.inbound.finished, cause));
            }
        } finally {
            session.progress().add(this::drain);
        }
    }

    private void tell(PeerChannel channel, ControlMessage status) {
        session.messenger().send(channel.address.process(), channel.address.controlTag(), status.encode());
    }

    private boolean drain() {
        readControlMessages();
        poll();
        boolean drained = true;
        for (PeerChannel channel : channels) {
            drained &= channel.drain();
        }
        if (drained) {
            arena.close();
        }
        return drained;
    }
}
