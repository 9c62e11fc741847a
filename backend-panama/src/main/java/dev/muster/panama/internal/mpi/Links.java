package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.panama.internal.mpi.Flow.Inbound;
import dev.muster.panama.internal.mpi.Flow.Outbound;
import dev.muster.panama.internal.mpi.Flow.Route;
import dev.muster.panama.internal.mpi.Notice.Kind;
import dev.muster.panama.internal.mpi.Post.Inbox;
import dev.muster.panama.internal.mpi.Post.Letter;
import dev.muster.panama.internal.mpi.Transport.Requests;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A member's links to all its peers, with the notices and the memory that they share.
 *
 * <p>MPI cannot take back a send, so the links outlive {@link #close}. In the background they wait for each peer to close
 * too, take in whatever it still sent, and only then free their stages. Nothing of a group then remains inside MPI.
 */
final class Links {
    private final Session session;
    private final int self;
    private final Arena arena = Arena.ofShared();
    private final Requests requests;
    private final Inbox notices;
    private final List<Link> links = new ArrayList<>();
    private volatile @Nullable Notice failure;

    Links(Session session, GroupContext group, List<Address> addresses) {
        this.session = session;
        self = group.rank();
        int ownRank = group.members().get(self);
        requests = session.transport().newRequests(2 * Flow.DEPTH * (group.size() - 1), arena);
        Address own = addresses.get(self);
        notices = session.post().inbox(own.noticeTag());
        int chunkBytes = addresses.stream().mapToInt(Address::chunkBytes).min().orElseThrow();
        for (int member = 0; member < group.size(); member++) {
            if (member != self) {
                Address peer = addresses.get(member);
                int rank = group.members().get(member);
                int place = 2 * Flow.DEPTH * links.size();
                Route out = new Route(requests, place, arena, chunkBytes, peer.process(), peer.dataTag());
                Route in = new Route(requests, place + Flow.DEPTH, arena, chunkBytes, peer.process(), own.dataTag());
                links.add(new Link(rank, peer, new Outbound(out), new Inbound(in, ownRank, rank)));
            }
        }
    }

    Link to(int member) {
        return links.get(member < self ? member : member - 1);
    }

    /** Returns the world ranks of the peers whose links meet a condition. */
    List<Integer> ranks(Predicate<Link> condition) {
        return links.stream().filter(condition).map(link -> link.rank).toList();
    }

    /** Lets MPI move the chunks in flight. */
    void poll() {
        requests.test();
    }

    /** Takes in the peers' notices, on any thread. */
    synchronized void readNotices() {
        for (Letter letter : notices.collect()) {
            Notice notice = Notice.decode(letter.contents());
            to(notice.member()).notice = notice;
            // A peer that only met a close says nothing of the calls that were complete on the member that closed.
            if (failure == null && notice.kind() == Kind.FAILED && notice.reason() != Reason.PEER_CLOSED) {
                failure = notice;
            }
        }
    }

    /** Throws if a peer is known to have failed. */
    void checkHealthy() {
        Notice first = failure;
        if (first != null) {
            throw first.toException();
        }
    }

    /** Throws if a peer has left that the present exchange needs. */
    void checkServed() {
        links.forEach(Link::checkServed);
    }

    void announceOpening() {
        links.forEach(link -> tell(link, Notice.opened(self)));
    }

    /** A chunk that is still in flight may stay so until this member closes, so the peer is not promised it. */
    void announceFailure(CommunicationException cause) {
        for (Link link : links) {
            tell(link, Notice.of(Kind.FAILED, self, link.outbound.finished, link.inbound.finished, cause));
        }
    }

    /** Tells the peers, who throw {@code cause} if they need this member again, and clears up in the background. */
    void close(CommunicationException cause) {
        try {
            for (Link link : links) {
                tell(link, Notice.of(Kind.CLOSED, self, link.outbound.stop(), link.inbound.finished, cause));
            }
        } finally {
            session.chores().add(this::drain);
        }
    }

    private void tell(Link link, Notice notice) {
        session.post().send(link.address.process(), link.address.noticeTag(), notice.encode());
    }

    private boolean drain() {
        readNotices();
        poll();
        boolean drained = true;
        for (Link link : links) {
            drained &= link.drain();
        }
        if (drained) {
            arena.close();
        }
        return drained;
    }
}
