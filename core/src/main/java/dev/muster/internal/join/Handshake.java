package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Brings all ranks of a world into one epoch: a part of the store that no earlier or later join shares.
 *
 * <pre>
 * WORLD/leader              the epoch that rank 0 is gathering, then those to discard; each rank 0 overwrites it
 * WORLD/EPOCH/claim/RANK    the first to claim the rank: nonce, protocol, world size, plan
 * WORLD/EPOCH/alive/RANK    held by the process that won the claim
 * WORLD/EPOCH/objection     a failure that a process saw and only rank 0 can confirm
 * WORLD/EPOCH/verdict       written once: the nonces of the ranks that joined, or a failure
 * WORLD/EPOCH/failed-at     the time of a failure, in milliseconds of the wall clock
 * </pre>
 *
 * The store may hold anything from processes that are gone. An epoch that already has a verdict is therefore not
 * joined; see {@link FailedJoin}. One without may be dead too, claims and all, so losing a claim proves nothing until a
 * living rank 0 says so.
 */
final class Handshake {
    /** Raised whenever ranks of two releases could misunderstand each other through the store. */
    private static final String PROTOCOL = "2";

    private static final String JOINED = "JOINED";

    private final Rendezvous store;
    private final Identity self;
    private final String plan;
    private final String world;
    private final String activity;
    private final String nonce = UUID.randomUUID().toString();
    private final Patience patience;

    Handshake(Rendezvous store, String worldName, Identity self, String plan, Duration timeout) {
        this.store = store;
        this.self = self;
        this.plan = plan;
        world = Wire.keyFor(worldName);
        activity = "join world '" + worldName + "'";
        patience = new Patience(timeout);
    }

    /** Returns the path of the epoch once all ranks are in it. */
    String join() {
        return self.rank() == 0 ? lead() : follow();
    }

    /** Returns the key that a rank holds for as long as it lives. */
    static String aliveKey(String epoch, int rank) {
        return epoch + "/alive/" + rank;
    }

    private String lead() {
        List<String> earlier = earlierEpochs();
        String epoch = world + "/" + nonce;
        store.hold(aliveKey(epoch, 0));
        store.put(
                world + "/leader",
                Wire.lines(Stream.concat(Stream.of(epoch), earlier.stream()).toList()));
        List<String> verdict;
        try {
            verdict = gather(epoch);
        } catch (CommunicationException e) {
            verdict = Wire.encode(e);
        }
        if (verdict.getFirst().equals(JOINED)) {
            earlier.forEach(store::discard);
        }
        return accept(epoch, decide(epoch, verdict));
    }

    /** An epoch that all ranks joined has discarded those before it; any other hands them on. */
    private List<String> earlierEpochs() {
        List<String> epochs = read(world + "/leader", Duration.ZERO).orElse(List.of());
        boolean joined = !epochs.isEmpty()
                && read(epochs.getFirst() + "/verdict", Duration.ZERO)
                        .filter(verdict -> verdict.getFirst().equals(JOINED))
                        .isPresent();
        return joined ? epochs.subList(0, 1) : epochs;
    }

    private List<String> gather(String epoch) {
        List<String> joined = new ArrayList<>(List.of(JOINED, nonce));
        for (int rank = 1; rank < self.worldSize(); ) {
            Optional<List<String>> claim = read(epoch + "/claim/" + rank, patience.slice());
            if (claim.isPresent()) {
                checkAgrees(rank++, claim.get());
                joined.add(claim.get().getFirst());
                continue;
            }
            Optional<List<String>> failure = failure(epoch);
            if (failure.isPresent()) {
                return failure.get();
            }
            checkPatience(epoch);
        }
        return failure(epoch).orElse(joined);
    }

    private Optional<List<String>> failure(String epoch) {
        // Another rank 0 cannot tell this one from a dead one, so it has to be told.
        String latest = leader(Duration.ZERO).orElse(epoch);
        if (!latest.equals(epoch)) {
            object(latest, duplicate(0));
            return Optional.of(Wire.encode(duplicate(0)));
        }
        return read(epoch + "/verdict", Duration.ZERO).or(() -> read(epoch + "/objection", Duration.ZERO));
    }

    private void checkAgrees(int rank, List<String> claim) {
        if (!claim.get(1).equals(PROTOCOL)) {
            throw mismatch(
                    rank,
                    "speaks protocol " + claim.get(1) + " and rank 0 " + PROTOCOL
                            + "; run the same release of Muster on all ranks");
        }
        if (!claim.get(2).equals(String.valueOf(self.worldSize()))) {
            throw mismatch(rank, "has a world of " + claim.get(2) + " and rank 0 one of " + self.worldSize());
        }
        if (!claim.get(3).equals(plan)) {
            throw mismatch(rank, "has another plan than rank 0; give all ranks the same deployment");
        }
    }

    private String follow() {
        String epoch = "";
        boolean claimed = false;
        Optional<FailedJoin> failed = Optional.empty();
        while (true) {
            // The leader is read before the verdict: if it has moved on, the verdict that it left behind is seen.
            String latest =
                    leader(epoch.isEmpty() ? patience.slice() : Duration.ZERO).orElse("");
            boolean moved = !latest.equals(epoch);
            if (claimed) {
                Optional<List<String>> verdict = read(epoch + "/verdict", moved ? Duration.ZERO : patience.slice());
                if (verdict.isPresent()) {
                    return accept(epoch, verdict.get());
                }
            } else if (!moved && !epoch.isEmpty()) {
                LockSupport.parkNanos(patience.slice().toNanos());
            }
            if (moved) {
                epoch = latest;
                Optional<List<String>> verdict = read(epoch + "/verdict", Duration.ZERO);
                failed = failedJoin(epoch, verdict);
                claimed = verdict.isEmpty();
                if (claimed) {
                    claim(epoch);
                }
            }
            failed.ifPresent(earlier -> earlier.check(patience, activity));
            try {
                checkPatience(claimed ? epoch : "");
            } catch (CommunicationException e) {
                if (!claimed) {
                    throw e;
                }
                return accept(epoch, decide(epoch, Wire.encode(e)));
            }
        }
    }

    /** The claim on a failed epoch notes that this rank has heard of it, so its next attempt waits as any other. */
    private Optional<FailedJoin> failedJoin(String epoch, Optional<List<String>> verdict) {
        return verdict.filter(lines -> !lines.getFirst().equals(JOINED))
                .map(lines -> new FailedJoin(
                        (CommunicationException) Wire.decode(lines),
                        read(epoch + "/failed-at", Duration.ZERO)
                                .map(time -> Instant.ofEpochMilli(Long.parseLong(time.getFirst())))
                                .orElse(Instant.EPOCH),
                        winsClaim(epoch)));
    }

    private boolean winsClaim(String epoch) {
        byte[] claim = Wire.lines(List.of(nonce, PROTOCOL, String.valueOf(self.worldSize()), plan));
        List<String> winner = Wire.lines(store.putIfAbsent(epoch + "/claim/" + self.rank(), claim));
        return winner.getFirst().equals(nonce);
    }

    private void claim(String epoch) {
        if (winsClaim(epoch)) {
            store.hold(aliveKey(epoch, self.rank()));
        } else {
            object(epoch, duplicate(self.rank()));
        }
    }

    /** Throws once the wait is over, naming the ranks that have no claim in the epoch, or else rank 0. */
    private void checkPatience(String epoch) {
        Patience.checkInterrupt(self.rank(), activity);
        if (patience.isOver()) {
            List<Integer> missing = IntStream.range(1, epoch.isEmpty() ? 1 : self.worldSize())
                    .filter(rank ->
                            read(epoch + "/claim/" + rank, Duration.ZERO).isEmpty())
                    .boxed()
                    .toList();
            throw patience.timedOut(missing.isEmpty() ? List.of(0) : missing, activity);
        }
    }

    private String accept(String epoch, List<String> verdict) {
        if (!verdict.getFirst().equals(JOINED)) {
            throw Wire.decode(verdict);
        }
        List<String> nonces = verdict.subList(1, verdict.size());
        if (nonces.size() != self.worldSize()) {
            throw mismatch(self.rank(), "has a world of " + self.worldSize() + " and rank 0 one of " + nonces.size());
        }
        if (!nonces.get(self.rank()).equals(nonce)) {
            throw duplicate(self.rank());
        }
        return epoch;
    }

    private List<String> decide(String epoch, List<String> verdict) {
        if (!verdict.getFirst().equals(JOINED)) {
            store.put(epoch + "/failed-at", Wire.lines(List.of(String.valueOf(System.currentTimeMillis()))));
        }
        return Wire.lines(store.putIfAbsent(epoch + "/verdict", Wire.lines(verdict)));
    }

    private void object(String epoch, CommunicationException failure) {
        store.put(epoch + "/objection", Wire.lines(Wire.encode(failure)));
    }

    private CommunicationException duplicate(int rank) {
        return mismatch(rank, "is claimed twice; give each process its own rank, and each job its own rendezvous");
    }

    private CommunicationException mismatch(int rank, String predicate) {
        return new CommunicationException(
                Reason.MISMATCH, List.of(rank), "cannot " + activity + ": rank " + rank + " " + predicate);
    }

    private Optional<String> leader(Duration wait) {
        return read(world + "/leader", wait).map(List::getFirst);
    }

    private Optional<List<String>> read(String key, Duration wait) {
        return store.get(key, wait).map(Wire::lines);
    }
}
