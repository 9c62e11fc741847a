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
public final class TestWorlds {
    /** Ends a hang. Nothing that works comes near it, even on a busy machine. */
    private static final Duration LONG_TIMEOUT = Duration.ofSeconds(60);

    private static final Duration SHORT_TIMEOUT = Duration.ofMillis(250);

    private final WorldLauncher worldLauncher;
    private final WorldSizes sizes;
    private final CollectiveProvider provider;
    private final IntFunction<JoinOptions.Builder> options;

    /** How the ranks of a world run a sequence of calls; see {@link GroupScenarios}. */
    @FunctionalInterface
    public interface Scenario {
        void run(Rank rank, MemoryKind kind, TestSequence sequence, long seed) throws Exception;
    }

    /** What a rank does in a group of a world with a short deadline. */
    @FunctionalInterface
    interface ShortTimeoutAction {
        void run(Rank rank, Communicator group, Duration deadline) throws Exception;
    }

    public TestWorlds(
            WorldLauncher worldLauncher,
            Set<Integer> sizes,
            CollectiveProvider provider,
            IntFunction<JoinOptions.Builder> options) {
        this.worldLauncher = worldLauncher;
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
    public boolean groupsDeclare(Property property) {
        FileCounter promised = counter();
        run(sizes.nearest(1), rank -> {
            if (rank.world(kind()).capabilities().properties().contains(property)) {
                promised.increment();
            }
        });
        return promised.get() > 0;
    }

    /** Runs a sequence of calls for each seed in a small, a middling and a large world. */
    public void run(String rule, TestSequence sequence, Scenario... scenarios) {
        Seeds.forEach(seed -> {
            SplittableRandom random = new SplittableRandom(Seeds.derive(seed, rule.hashCode()));
            for (int size : sizes.spread(random)) {
                run(size, random.nextLong(), sequence, scenarios);
            }
        });
    }

    /** Runs a sequence of calls for each seed in a world of two and in a larger one, whose sizes successive seeds go through. */
    public void runInTwoWorlds(String rule, TestSequence sequence) {
        Seeds.forEach(seed -> {
            SplittableRandom random = new SplittableRandom(Seeds.derive(seed, rule.hashCode()));
            for (int size : sizes.pairAndOneMore(seed - 1)) {
                run(size, random.nextLong(), sequence, GroupScenarios::world);
            }
        });
    }

    private void run(int size, long seed, TestSequence sequence, Scenario... scenarios) {
        run(size, rank -> {
            for (int i = 0; i < scenarios.length; i++) {
                scenarios[i].run(rank, kind(), sequence, Seeds.derive(seed, i));
            }
        });
    }

    /** Has the calling rank's process killed, and does not return. */
    void die() throws InterruptedException {
        worldLauncher.die();
    }

    /** Returns a new counter, at 0. It is asked for outside of a world's action. */
    FileCounter counter() {
        return new FileCounter(worldLauncher.newPath());
    }

    /**
     * Returns the members of a group of three, or of two if no world is larger. Their group ranks differ from their
     * world ranks, so that mixing the two up shows.
     */
    List<Integer> smallGroup() {
        sizes.assumeAtLeast(2);
        return sizes.nearest(3) >= 3 ? List.of(2, 0, 1) : List.of(1, 0);
    }

    void run(int size, Simulation.Action action) {
        worldLauncher.run(size, rank -> options(rank, LONG_TIMEOUT).build(), action);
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
    void runWithShortTimeout(List<Integer> members, ShortTimeoutAction action) {
        for (Duration deadline = SHORT_TIMEOUT;
                deadline.compareTo(LONG_TIMEOUT) < 0;
                deadline = deadline.multipliedBy(2)) {
            if (tryWithTimeout(members, deadline, action)) {
                return;
            }
        }
        throw new AssertionError("world ranks " + members + " could not form a group, however long the deadline");
    }

    /** The world with the short timeout lies within one with a long timeout, whose ranks close it after they have reported any failure. */
    private boolean tryWithTimeout(List<Integer> members, Duration deadline, ShortTimeoutAction action) {
        int size = sizeFor(members);
        Path rendezvous = worldLauncher.newPath();
        FileCounter tried = counter();
        FileCounter late = counter();
        run(size, outer -> {
            RankContext context = outer.context();
            JoinOptions shortTimeout = options(outer.worldRank(), deadline)
                    .worldRank(outer.worldRank(), size, outer.gpuId())
                    .rendezvous(rendezvous)
                    .build();
            Rank rank = null;
            Communicator group = null;
            try {
                rank = context.shared(Rank.class, () -> Muster.join(shortTimeout));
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
