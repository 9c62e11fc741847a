package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.rendezvous.Rendezvous;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Brings all ranks of a world into one {@link JoinEpoch}. The key {@code WORLD/leader}, which each rank 0 overwrites, names
 * the epoch that it is gathering and then those to remove.
 *
 * <p>The store may hold anything from processes that are gone. An epoch that already has a verdict is therefore not
 * joined; see {@link FailedJoin}. One without may be dead too, claims and all, so losing a claim proves nothing until a
 * living rank 0 says so.
 *
 * <p>If a rank dies after its claim, rank 0 fails the join for all. If rank 0 dies, the others log that and wait on,
 * because a replacement starts a new epoch and they follow it there.
 */
final class JoinHandshake {
    /** Raised whenever ranks of two releases could misunderstand each other through the store. */
    private static final String PROTOCOL = "3";

    private static final String JOINED = "JOINED";

    /** How many ranks rank 0 checks for a death between two slices of a long wait. */
    private static final int CHECKS_PER_SLICE = 128;

    private final Rendezvous store;
    private final RankIdentity self;
    private final String plan;
    private final String world;
    private final String activity;
    private final String nonce = UUID.randomUUID().toString();
    private final RendezvousWait wait;
    private int lastChecked;

    /** Prepares a join whose time has been running since before the store was opened. */
    JoinHandshake(Rendezvous store, String worldName, RankIdentity self, String plan, RendezvousWait wait) {
        this.store = store.within(wait.timeLeft());
        this.self = self;
        this.plan = plan;
        this.wait = wait;
        world = StoreEncoding.keyFor(worldName);
        activity = "join world '" + worldName + "'";
    }

    /** Returns the epoch once all ranks are in it. */
    JoinEpoch join() {
        return self.rank() == 0 ? lead() : follow();
    }

    private JoinEpoch lead() {
        List<String> earlier = earlierEpochs();
        JoinEpoch epoch = new JoinEpoch(world + "/" + nonce);
        store.hold(epoch.alive(nonce));
        store.put(
                world + "/leader",
                StoreEncoding.lines(
                        Stream.concat(Stream.of(epoch.path()), earlier.stream()).toList()));
        List<String> verdict;
        try {
            verdict = gather(epoch);
        } catch (CommunicationException e) {
            verdict = StoreEncoding.encode(e);
        }
        if (verdict.getFirst().equals(JOINED)) {
            earlier.forEach(path -> new JoinEpoch(path).removeFrom(store, self.worldSize()));
        }
        return accept(epoch, decide(epoch, verdict));
    }

    /**
     * Returns the earlier epochs that are still to be removed. One that all ranks joined has removed those before it;
     * any other hands them on.
     */
    private List<String> earlierEpochs() {
        List<String> epochs = read(world + "/leader", Duration.ZERO).orElse(List.of());
        boolean joined = !epochs.isEmpty()
                && read(new JoinEpoch(epochs.getFirst()).verdict(), Duration.ZERO)
                        .filter(verdict -> verdict.getFirst().equals(JOINED))
                        .isPresent();
        return joined ? epochs.subList(0, 1) : epochs;
    }

    private List<String> gather(JoinEpoch epoch) {
        List<String> joined = new ArrayList<>(List.of(JOINED, nonce));
        for (int rank = 1; rank < self.worldSize(); ) {
            Optional<List<String>> claim = read(epoch.claim(rank), wait.slice());
            if (claim.isPresent()) {
                checkAgrees(rank++, claim.get());
                joined.add(claim.get().getFirst());
                continue;
            }
            Optional<List<String>> failure = failure(epoch);
            if (failure.isPresent()) {
                return failure.get();
            }
            if (wait.isLong()) {
                checkNoneDied(epoch);
            }
            checkDeadline(epoch);
        }
        return failure(epoch).orElse(joined);
    }

    /**
     * Fails the join if a rank has died after its claim. A rank that gave up is gone too, but it has written the
     * verdict first, and that stands.
     */
    private void checkNoneDied(JoinEpoch epoch) {
        int others = self.worldSize() - 1;
        for (int i = 0; i < Math.min(others, CHECKS_PER_SLICE); i++) {
            lastChecked = lastChecked % others + 1;
            if (epoch.isGone(store, lastChecked)) {
                throw new CommunicationException(
                        Reason.PEER_DIED,
                        List.of(lastChecked),
                        "rank " + lastChecked + " died while it waited to " + activity);
            }
        }
    }

    private Optional<List<String>> failure(JoinEpoch epoch) {
        // Another rank 0 cannot tell this one from a dead one, so it has to be told.
        JoinEpoch latest = leader(Duration.ZERO).orElse(epoch);
        if (!latest.equals(epoch)) {
            object(latest, duplicate(0));
            return Optional.of(StoreEncoding.encode(duplicate(0)));
        }
        return read(epoch.verdict(), Duration.ZERO).or(() -> read(epoch.objection(), Duration.ZERO));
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

    private JoinEpoch follow() {
        JoinEpoch epoch = null;
        boolean claimed = false;
        boolean watchingLeader = false;
        Optional<FailedJoin> failed = Optional.empty();
        while (true) {
            // The leader is read before the verdict: if it has moved on, the verdict that it left behind is seen.
            JoinEpoch latest =
                    leader(epoch == null ? wait.slice() : Duration.ZERO).orElse(null);
            boolean moved = !Objects.equals(latest, epoch);
            if (epoch != null && claimed) {
                Optional<List<String>> verdict = read(epoch.verdict(), moved ? Duration.ZERO : wait.slice());
                if (verdict.isPresent()) {
                    return accept(epoch, verdict.get());
                }
            } else if (epoch != null && !moved) {
                LockSupport.parkNanos(wait.slice().toNanos());
            }
            if (moved) {
                epoch = latest;
                Optional<List<String>> verdict =
                        epoch == null ? Optional.empty() : read(epoch.verdict(), Duration.ZERO);
                failed = epoch == null ? Optional.empty() : failedJoin(epoch, verdict);
                watchingLeader = epoch != null && verdict.isEmpty();
                claimed = epoch != null && verdict.isEmpty() && claim(epoch);
            }
            if (epoch != null && watchingLeader && wait.isLong() && hasLostLeader(epoch)) {
                watchingLeader = false;
                warnOfLostLeader();
            }
            failed.ifPresent(earlier -> earlier.check(wait, activity));
            try {
                checkDeadline(claimed ? epoch : null);
            } catch (CommunicationException e) {
                if (epoch == null || !claimed) {
                    throw e;
                }
                return accept(epoch, decide(epoch, StoreEncoding.encode(e)));
            }
        }
    }

    /**
     * Returns whether rank 0 has died without a verdict. It checks in this order, because a rank 0 that lives writes
     * the verdict before it goes.
     */
    private boolean hasLostLeader(JoinEpoch epoch) {
        return epoch.isGone(store, 0) && read(epoch.verdict(), Duration.ZERO).isEmpty();
    }

    private void warnOfLostLeader() {
        System.getLogger("dev.muster")
                .log(
                        Level.WARNING,
                        "Rank 0 died while it waited to " + activity + ", in this run or an earlier one; rank "
                                + self.rank() + " waits " + wait.timeLeft().toSeconds()
                                + " s more for a new rank 0");
    }

    /**
     * Describes an epoch that had failed before this rank came. A claim on it notes that this rank has heard of it, so
     * its next attempt waits as any other.
     */
    private Optional<FailedJoin> failedJoin(JoinEpoch epoch, Optional<List<String>> verdict) {
        return verdict.filter(lines -> !lines.getFirst().equals(JOINED))
                .map(lines -> new FailedJoin(
                        (CommunicationException) StoreEncoding.decode(lines),
                        read(epoch.failedAt(), Duration.ZERO)
                                .map(time -> Instant.ofEpochMilli(Long.parseLong(time.getFirst())))
                                .orElse(Instant.EPOCH),
                        winsClaim(epoch)));
    }

    private boolean winsClaim(JoinEpoch epoch) {
        byte[] claim = StoreEncoding.lines(List.of(nonce, PROTOCOL, String.valueOf(self.worldSize()), plan));
        List<String> winner = StoreEncoding.lines(store.putIfAbsent(epoch.claim(self.rank()), claim));
        return winner.getFirst().equals(nonce);
    }

    /** Returns whether the epoch's verdict concerns this process. One that replaces a dead one awaits the next epoch. */
    private boolean claim(JoinEpoch epoch) {
        store.hold(epoch.alive(nonce));
        if (winsClaim(epoch)) {
            return true;
        }
        if (epoch.isGone(store, self.rank())) {
            return false;
        }
        object(epoch, duplicate(self.rank()));
        return true;
    }

    /** Throws once the wait is over, naming the ranks that have no claim in an epoch that lives, or else rank 0. */
    private void checkDeadline(@Nullable JoinEpoch epoch) {
        RendezvousWait.checkInterrupt(self.rank(), activity);
        if (wait.isOver()) {
            List<Integer> missing = epoch == null || hasLostLeader(epoch)
                    ? List.of()
                    : IntStream.range(1, self.worldSize())
                            .filter(rank ->
                                    read(epoch.claim(rank), Duration.ZERO).isEmpty())
                            .boxed()
                            .toList();
            throw wait.timedOut(missing.isEmpty() ? List.of(0) : missing, activity);
        }
    }

    private JoinEpoch accept(JoinEpoch epoch, List<String> verdict) {
        if (!verdict.getFirst().equals(JOINED)) {
            throw StoreEncoding.decode(verdict);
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

    private List<String> decide(JoinEpoch epoch, List<String> verdict) {
        if (!verdict.getFirst().equals(JOINED)) {
            store.put(epoch.failedAt(), StoreEncoding.lines(List.of(String.valueOf(System.currentTimeMillis()))));
        }
        return StoreEncoding.lines(store.putIfAbsent(epoch.verdict(), StoreEncoding.lines(verdict)));
    }

    private void object(JoinEpoch epoch, CommunicationException failure) {
        store.put(epoch.objection(), StoreEncoding.lines(StoreEncoding.encode(failure)));
    }

    private CommunicationException duplicate(int rank) {
        return mismatch(rank, "is claimed twice; give each process its own rank, and each job its own rendezvous");
    }

    private CommunicationException mismatch(int rank, String predicate) {
        return new CommunicationException(
                Reason.MISMATCH, List.of(rank), "cannot " + activity + ": rank " + rank + " " + predicate);
    }

    private Optional<JoinEpoch> leader(Duration wait) {
        return read(world + "/leader", wait).map(epochs -> new JoinEpoch(epochs.getFirst()));
    }

    private Optional<List<String>> read(String key, Duration wait) {
        return store.get(key, wait).map(StoreEncoding::lines);
    }
}
