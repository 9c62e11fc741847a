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

/** One rank's way through the rounds of series that a seed gives, from joining to closing. */
final class Workload {
    /** Even a short workload goes through several groups. */
    private static final int FEWEST_ROUNDS = 4;

    private final RunDirectories directories;
    private final SharedProgress progress;
    private final RankCommand order;
    private final SplittableRandom random;
    private final Set<Communicator> leftOpen = new HashSet<>();
    private final List<Map<Resource, Long>> samples = new ArrayList<>();
    private long operationsLed;

    Workload(RunDirectories directories, SharedProgress progress, RankCommand order, long seed) {
        this.directories = directories;
        this.progress = progress;
        this.order = order;
        random = new SplittableRandom(seed);
    }

    RankStatus.Completed runWorkload(Rank rank) throws IOException {
        long mostCalls = order.operations() / Math.max(FEWEST_ROUNDS, order.samples());
        for (long done = 0; done < order.operations(); ) {
            for (CallSeries series : CallSeries.drawRound(random, rank.worldSize(), mostCalls)) {
                if (series.members().contains(rank.worldRank())) {
                    runWorkload(rank, series);
                }
                done += series.operations();
            }
            while (samples.size() < order.samples() * Math.min(done, order.operations()) / order.operations()) {
                sample(rank);
            }
        }
        return new RankStatus.Completed(operationsLed, samples);
    }

    private void runWorkload(Rank rank, CallSeries series) {
        enter(Phase.FORMING);
        Communicator group = series.inWorld() ? rank.world() : rank.group("soak", series.members());
        enter(group.size() == 2 ? Phase.CALLING_IN_PAIR : Phase.CALLING);
        GroupScenarios.run(rank, group, TestSequence.random(series.calls(), series.largestBytes()), series.seed());
        new ControlCalls(rank, group, progress, series.seed()).runWorkload();
        operationsLed += group.rank() == 0 ? series.operations() : 0;
        if (series.closes()) {
            enter(Phase.CLOSING);
            group.close();
            leftOpen.remove(group);
        } else if (!series.inWorld()) {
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
        samples.add(Resource.readAll(directories));
        world.barrier();
    }

    private void enter(Phase phase) {
        progress.enter(order.rank(), phase);
    }
}
