package dev.muster.testkit.internal;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.provider.RankContext;
import java.nio.file.Path;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One process's part in a rule. A world of n ranks is a join of the first n processes, while the rest wait. */
final class ProcessVenue extends Venue implements AutoCloseable {
    private final RankContext process;
    private final Order order;

    /** A rank that fails stays open until its report is written, since closing a broken backend may hang. */
    private @Nullable Rank open;

    ProcessVenue(RankContext process, Order order) {
        super(order.scratch());
        this.process = process;
        this.order = order;
    }

    @Override
    void run(int size, IntFunction<JoinOptions> options, Simulation.Action action) {
        Path rendezvous = newPath();
        Counter ended = new Counter(newPath());
        int self = process.worldRank();
        try {
            if (self < size) {
                Rank rank = Muster.join(options.apply(self).toBuilder()
                        .worldRank(self, size, process.gpuId())
                        .rendezvous(rendezvous)
                        .build());
                open = rank;
                action.run(rank);
                close();
            }
            ended.increment();
            Polling.until(() -> ended.get() + order.victim().stream().count() >= process.worldSize());
        } catch (Exception | AssertionError e) {
            order.claimFailure(self);
            throw new AssertionError(e.getMessage(), e);
        }
    }

    @Override
    void die() throws InterruptedException {
        order.askToBeKilled(process.worldRank());
        Thread.sleep(Long.MAX_VALUE);
    }

    @Override
    public void close() {
        if (open != null) {
            open.close();
            open = null;
        }
    }
}
