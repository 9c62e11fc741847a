package dev.muster.testkit.internal;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.internal.access.Ranks;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.RankContext;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.IntFunction;

/** Starts worlds on the backend under test. */
public final class Worlds {
    /** Ends a hang. Nothing that works comes near it, even on a busy machine. */
    private static final Duration PATIENT = Duration.ofSeconds(60);

    private static final Duration HASTY = Duration.ofMillis(250);

    private final Venue venue;
    private final WorldSizes sizes;
    private final CollectiveProvider provider;
    private final IntFunction<JoinOptions.Builder> options;

    /** How the ranks of a world play a script; see {@link Groups}. */
    @FunctionalInterface
    public interface Play {
        void run(Rank rank, MemoryKind kind, Script script, long seed) throws Exception;
    }

    /** What a rank does in a group of a world with a short deadline. */
    @FunctionalInterface
    interface HastyAction {
        void run(Rank rank, Communicator group, Duration deadline) throws Exception;
    }

    public Worlds(
            Venue venue, Set<Integer> sizes, CollectiveProvider provider, IntFunction<JoinOptions.Builder> options) {
        this.venue = venue;
        this.sizes = new WorldSizes(sizes);
        this.provider = provider;
        this.options = options;
    }

    WorldSizes sizes() {
        return sizes;
    }

    MemoryKind kind() {
        return provider.kind();
    }

    Capabilities declared() {
        return provider.capabilities();
    }

    /** Returns whether a group makes a promise, be it the backend's own or one that the options add. */
    public boolean groupsPromise(Property property) {
        Counter promised = counter();
        run(sizes.nearest(1), rank -> {
            if (rank.world(kind()).capabilities().properties().contains(property)) {
                promised.increment();
            }
        });
        return promised.get() > 0;
    }

    /** Plays a script for each seed in a small, a middling and a large world. */
    public void play(String rule, Script script, Play... plays) {
        Seeds.forEach(seed -> {
            SplittableRandom random = new SplittableRandom(Seeds.derive(seed, rule.hashCode()));
            for (int size : sizes.spread(random)) {
                play(size, random.nextLong(), script, plays);
            }
        });
    }

    /** Plays a script for each seed in a world of two and in a larger one, whose sizes successive seeds go through. */
    public void playInFew(String rule, Script script) {
        Seeds.forEach(seed -> {
            SplittableRandom random = new SplittableRandom(Seeds.derive(seed, rule.hashCode()));
            for (int size : sizes.pairAndOneMore(seed - 1)) {
                play(size, random.nextLong(), script, Groups::world);
            }
        });
    }

    private void play(int size, long seed, Script script, Play... plays) {
        run(size, rank -> {
            for (int i = 0; i < plays.length; i++) {
                plays[i].run(rank, kind(), script, Seeds.derive(seed, i));
            }
        });
    }

    /** Has the calling rank's process killed, and does not return. */
    void die() throws InterruptedException {
        venue.die();
    }

    /** Returns a new counter, at 0. It is asked for outside of a world's action. */
    Counter counter() {
        return new Counter(venue.newPath());
    }

    /**
     * Returns the members of a group of three, or of two if no world is larger. Their group ranks differ from their
     * world ranks, so that mixing the two up shows.
     */
    List<Integer> fewMembers() {
        sizes.assumeAtLeast(2);
        return sizes.nearest(3) >= 3 ? List.of(2, 0, 1) : List.of(1, 0);
    }

    void run(int size, Simulation.Action action) {
        venue.run(size, rank -> options(rank, PATIENT).build(), action);
    }

    /** Runs an action on some ranks of the smallest world that has them. */
    void runOn(List<Integer> members, Simulation.Action action) {
        run(sizeFor(members), rank -> {
            if (members.contains(rank.worldRank())) {
                action.run(rank);
            }
        });
    }

    /**
     * Runs an action on each member of a group, in a world with as short a deadline as this machine allows. The same
     * deadline holds for joining and for forming the group, so it is doubled until those succeed on all ranks.
     */
    void runInHaste(List<Integer> members, HastyAction action) {
        for (Duration deadline = HASTY; deadline.compareTo(PATIENT) < 0; deadline = deadline.multipliedBy(2)) {
            if (tryInHaste(members, deadline, action)) {
                return;
            }
        }
        throw new AssertionError("world ranks " + members + " could not form a group, however long the deadline");
    }

    /** The hasty world lies within a patient one, whose ranks close it after they have reported any failure. */
    private boolean tryInHaste(List<Integer> members, Duration deadline, HastyAction action) {
        int size = sizeFor(members);
        Path rendezvous = venue.newPath();
        Counter tried = counter();
        Counter late = counter();
        run(size, patient -> {
            RankContext context = Ranks.context(patient);
            JoinOptions hasty = options(patient.worldRank(), deadline)
                    .worldRank(patient.worldRank(), size, patient.gpuId())
                    .rendezvous(rendezvous)
                    .build();
            Rank rank = null;
            Communicator group = null;
            try {
                rank = context.shared(Rank.class, () -> Muster.join(hasty));
                group = members.contains(rank.worldRank()) ? rank.group("hasty", members, kind()) : null;
            } catch (CommunicationException e) {
                if (e.reason() != Reason.TIMEOUT) {
                    throw e;
                }
                late.increment();
            }
            tried.increment();
            tried.await(size);
            if (late.get() == 0 && rank != null && group != null) {
                action.run(rank, group, deadline);
            }
        });
        return late.get() == 0;
    }

    private int sizeFor(List<Integer> members) {
        return sizes.nearest(Collections.max(members) + 1);
    }

    private JoinOptions.Builder options(int rank, Duration timeout) {
        return options.apply(rank).backend(provider).timeout(timeout);
    }
}
