package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.Flow.Inbound;
import dev.muster.panama.internal.mpi.Flow.Outbound;
import org.jspecify.annotations.Nullable;

/** This member's dealings with one peer. */
final class Link {
    final int rank;
    final Address address;
    final Outbound outbound;
    final Inbound inbound;

    /** The last that the peer has said of itself. */
    volatile @Nullable Notice notice;

    private boolean draining;

    Link(int rank, Address address, Outbound outbound, Inbound inbound) {
        this.rank = rank;
        this.address = address;
        this.outbound = outbound;
        this.inbound = inbound;
    }

    boolean isDone() {
        return outbound.isDone() && inbound.isDone();
    }

    /** Throws if the peer has left without doing its part of what is due. */
    void checkServed() {
        Notice last = notice;
        if (last != null && !isDone() && (inbound.due > last.sent() || outbound.due > last.received())) {
            throw last.toException();
        }
    }

    /** Clears up after this member has closed, and returns whether MPI is done with the link's stages. */
    boolean drain() {
        Notice last = notice;
        if (!draining && last != null && last.kind() == Notice.Kind.CLOSED) {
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
