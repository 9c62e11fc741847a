package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.ChunkStream.Inbound;
import dev.muster.panama.internal.mpi.ChunkStream.Outbound;
import org.jspecify.annotations.Nullable;

/** The two streams of chunks between this member and one peer, and that peer's last control message. */
final class PeerChannel {
    final int rank;
    final MemberAddress address;
    final Outbound outbound;
    final Inbound inbound;

    /** The peer's last control message. */
    volatile @Nullable ControlMessage status;

    private boolean draining;

    PeerChannel(int rank, MemberAddress address, Outbound outbound, Inbound inbound) {
        this.rank = rank;
        this.address = address;
        this.outbound = outbound;
        this.inbound = inbound;
    }

    boolean isDone() {
        return outbound.isDone() && inbound.isDone();
    }

    /** Throws if the peer has left without doing its part of what is due. */
    void checkPeerPresent() {
        ControlMessage last = status;
        if (last != null && !isDone() && (inbound.due > last.sent() || outbound.due > last.received())) {
            throw last.toException();
        }
    }

    /**
     * Finishes the transfers that are left after this member has closed, and returns whether MPI is done with the
     * stages.
     */
    boolean drain() {
        ControlMessage last = status;
        if (!draining && last != null && last.kind() == ControlMessage.Kind.CLOSED) {
            draining = true;
            inbound.endAt(last.sent());
        }
        if (draining) {
            var _ = outbound.advance();
            var _ = inbound.advance();
        }
        return draining && isDone();
    }
}
