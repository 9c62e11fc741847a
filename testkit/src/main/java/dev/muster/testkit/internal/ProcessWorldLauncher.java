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
final class ProcessWorldLauncher extends WorldLauncher implements AutoCloseable {
    private final RankContext process;
    private final RuleRequest request;

    /** A rank that fails stays open until its report is written, since closing a broken backend may hang. */
    private @Nullable Rank open;

    ProcessWorldLauncher(RankContext process, RuleRequest request) {
        super(request.scratch());
        this.process = process;
        this.request = request;
    }

    @Override
    void run(int size, IntFunction<JoinOptions> options, Simulation.Action action) {
        Path rendezvous = newPath();
        FileCounter ended = new FileCounter(newPath());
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
            Polling.until(() -> ended.get() + request.victim().stream().count() >= process.worldSize());
        } catch (Exception | AssertionError e) {
            request.claimFailure(self);
            throw new AssertionError(e.getMessage(), e);
        }
    }

    @Override
    void die() throws InterruptedException {
        request.askToBeKilled(process.worldRank());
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
