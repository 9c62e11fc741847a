package dev.muster.cpu.internal.tcp;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.internal.backend.CallSignature;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds whom to blame when a message is not the expected one. */
final class MismatchReport {
    private MismatchReport() {}

    /**
     * Returns the failure to throw, if there is one yet. Where members have announced different calls, all announcements
     * are awaited before those outside the majority are blamed; unless {@code now}, when the missing ones are left out.
     *
     * @param announcers the peers whose announcements the present batch expects
     * @param own this member's call
     */
    static @Nullable CommunicationException find(
            int self, List<PeerConnection> peers, List<PeerConnection> announcers, CallSignature own, boolean now) {
        List<Integer> ranks = new ArrayList<>(List.of(self));
        List<CallSignature> calls = new ArrayList<>(List.of(own));
        for (PeerConnection peer : announcers) {
            boolean pending = !peer.reader.isDone() && peer.reader.expected().equals(own);
            CallSignature theirs = pending ? peer.reader.unexpected() : own;
            if (theirs != null) {
                ranks.add(peer.worldRank);
                calls.add(theirs);
            }
        }
        if (calls.stream().distinct().count() > 1) {
            boolean allHeard = ranks.size() > announcers.size();
            return allHeard || now ? ofCalls(ranks, calls) : null;
        }

        for (PeerConnection peer : peers) {
            CallSignature sent = peer.reader.unexpected();
            if (sent != null) {
                return new CommunicationException(
                        Reason.MISMATCH,
                        List.of(self, peer.worldRank),
                        "rank " + self + " expected " + peer.reader.expected() + " from rank " + peer.worldRank
                                + ", which sent " + sent);
            }
        }
        return null;
    }

    /** Lists the members by rank, so that all of them blame the same ones. */
    private static CommunicationException ofCalls(List<Integer> ranks, List<CallSignature> calls) {
        List<Integer> sorted = ranks.stream().sorted().toList();
        return CallSignature.mismatch(
                sorted,
                sorted.stream().map(rank -> calls.get(ranks.indexOf(rank))).toList());
    }
}
