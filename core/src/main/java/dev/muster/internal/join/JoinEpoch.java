package dev.muster.internal.join;

import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The keys of one attempt to join a world: a part of the store that no earlier or later attempt shares. Its path is the
 * world's key and rank 0's nonce.
 *
 * <pre>
 * PATH/claim/RANK     the first to claim the rank: nonce, protocol, world size, plan
 * PATH/alive/NONCE    held by a process from before it claims, so that no claim outlives it unnoticed
 * PATH/objection      a failure that a process saw and only rank 0 can confirm
 * PATH/verdict        written once: the nonces of the ranks that joined, or a failure
 * PATH/failed-at      the time of a failure, in milliseconds of the wall clock
 * PATH/left/RANK      the rank has closed
 * PATH/group/...      the {@link StoreExchange}s of groups that are forming, or that failed to
 * </pre>
 */
record JoinEpoch(String path) {
    String claim(int rank) {
        return path + "/claim/" + rank;
    }

    String alive(String nonce) {
        return path + "/alive/" + nonce;
    }

    String objection() {
        return path + "/objection";
    }

    String verdict() {
        return path + "/verdict";
    }

    String failedAt() {
        return path + "/failed-at";
    }

    String left(int rank) {
        return path + "/left/" + rank;
    }

    /**
     * Returns the path of a group's exchange. The ending keeps one such path from being the start of another, which a
     * store may remove along with it.
     */
    String group(String name) {
        return path + "/group/" + name + "-x";
    }

    /** Returns whether the process that has claimed a rank has ended or closed, if the store can tell. */
    boolean isGone(Rendezvous store, int rank) {
        return nonce(store, rank)
                .filter(holder -> store.isAbandoned(alive(holder)))
                .isPresent();
    }

    /** Returns the nonce of the process that has claimed a rank. */
    Optional<String> nonce(Rendezvous store, int rank) {
        return rank == 0
                ? Optional.of(path.substring(path.lastIndexOf('/') + 1))
                : store.get(claim(rank), Duration.ZERO)
                        .map(claim -> StoreEncoding.lines(claim).getFirst());
    }

    /** Removes the epoch. A store that cannot list its keys keeps those of groups that failed to form. */
    void removeFrom(Rendezvous store, int worldSize) {
        List<String> keys = new ArrayList<>(List.of(objection(), verdict(), failedAt()));
        for (int rank = 0; rank < worldSize; rank++) {
            keys.add(claim(rank));
            keys.add(left(rank));
        }
        var _ = store.remove(path, keys);
    }
}
