package dev.muster.it.soak;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.testkit.internal.GroupScenarios;
import dev.muster.testkit.internal.TestSequence;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;

/** One rank's way through the rounds of bouts that a seed gives, from joining to closing. */
final class Programme {
    /** Even a short programme goes through several groups. */
    private static final int FEWEST_ROUNDS = 4;

    private final Venue venue;
    private final Scoreboard scoreboard;
    private final Order order;
    private final SplittableRandom random;
    private final Set<Communicator> leftOpen = new HashSet<>();
    private final List<Map<Gauge, Long>> samples = new ArrayList<>();
    private long operationsLed;

    Programme(Venue venue, Scoreboard scoreboard, Order order, long seed) {
        this.venue = venue;
        this.scoreboard = scoreboard;
        this.order = order;
        random = new SplittableRandom(seed);
    }

    Report.Played play(Rank rank) throws IOException {
        long mostCalls = order.operations() / Math.max(FEWEST_ROUNDS, order.samples());
        for (long done = 0; done < order.operations(); ) {
            for (Bout bout : Bout.drawRound(random, rank.worldSize(), mostCalls)) {
                if (bout.members().contains(rank.worldRank())) {
                    play(rank, bout);
                }
                done += bout.operations();
            }
            while (samples.size() < order.samples() * Math.min(done, order.operations()) / order.operations()) {
                sample(rank);
            }
        }
        return new Report.Played(operationsLed, samples);
    }

    private void play(Rank rank, Bout bout) {
        enter(Phase.FORMING);
        Communicator group = bout.inWorld() ? rank.world() : rank.group("soak", bout.members());
        enter(group.size() == 2 ? Phase.CALLING_IN_PAIR : Phase.CALLING);
        GroupScenarios.run(rank, group, TestSequence.random(bout.calls(), bout.largestBytes()), bout.seed());
        new Interlude(rank, group, scoreboard, bout.seed()).play();
        operationsLed += group.rank() == 0 ? bout.operations() : 0;
        if (bout.closes()) {
            enter(Phase.CLOSING);
            group.close();
            leftOpen.remove(group);
        } else if (!bout.inWorld()) {
            leftOpen.add(group);
        }
    }

    /** Every sample finds the same: the world open, no other group, and all ranks at rest. */
    private void sample(Rank rank) throws IOException {
        leftOpen.forEach(Communicator::close);
        leftOpen.clear();
        enter(Phase.FORMING);
        Communicator world = rank.world();
        world.barrier();
        samples.add(Gauge.readAll(venue));
        world.barrier();
    }

    private void enter(Phase phase) {
        scoreboard.enter(order.rank(), phase);
    }
}
