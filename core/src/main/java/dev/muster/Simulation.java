package dev.muster;

import dev.muster.internal.join.World;
import dev.muster.internal.rendezvous.MemoryRendezvous;
import dev.muster.provider.MusterException;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.Setting;
import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs all ranks of a world as threads of this JVM, on the same backends as processes would use. Each rank is joined
 * before its task starts and closed after it ends. When one throws, its groups are aborted and the other threads are
 * interrupted. Immutable; every run is a new world.
 *
 * <p>In a world of more than 64 ranks the threads are virtual, so a task that waits for another must block or yield
 * rather than spin.
 */
public final class Simulation {
    /** How long ranks get to end after a failure. Their threads are daemons, so one that will not is left behind. */
    private static final Duration GRACE = Duration.ofSeconds(10);

    /** Closing a buffer stops every platform thread in turn, so that with one for each rank the cost is quadratic. */
    private static final int MOST_PLATFORM_THREADS = 64;

    /** One machine holds the stages that a cluster would spread over its nodes. */
    private static final int LARGE_WORLD_STAGING_BYTES = 8 << 10;

    private final int worldSize;
    private final @Nullable Plan plan;
    private final IntFunction<JoinOptions> options;

    /**
     * What one rank computes.
     *
     * @param <T> the type of its result
     */
    @FunctionalInterface
    public interface Task<T extends @Nullable Object> {
        /** Runs on the rank's own thread. */
        T call(Rank rank) throws Exception;
    }

    /** What one rank does. */
    @FunctionalInterface
    public interface Action {
        /** Runs on the rank's own thread. */
        void run(Rank rank) throws Exception;
    }

    private Simulation(int worldSize, @Nullable Plan plan, IntFunction<JoinOptions> options) {
        if (worldSize < 1) {
            throw new IllegalArgumentException("a world needs at least one rank, but was given " + worldSize);
        }
        this.worldSize = worldSize;
        this.plan = plan;
        this.options = options;
    }

    /** Returns a simulation of a world without a plan, which has the {@linkplain Rank#mapping default mapping}. */
    public static Simulation of(int worldSize) {
        return new Simulation(worldSize, null, _ -> JoinOptions.defaults());
    }

    /** Returns a simulation of all ranks of a plan. */
    public static Simulation of(Plan plan) {
        return new Simulation(plan.worldSize(), plan, _ -> JoinOptions.defaults());
    }

    /** Returns this simulation with options for all ranks. Their rank and rendezvous are the simulation's to set. */
    public Simulation with(JoinOptions options) {
        return with(_ -> options);
    }

    /** Returns this simulation with options that depend on the rank. */
    public Simulation with(IntFunction<JoinOptions> optionsOfRank) {
        return new Simulation(worldSize, plan, optionsOfRank);
    }

    /**
     * Runs an action on every rank and waits for all.
     *
     * @throws RankFailedException if a rank throws
     */
    public void run(Action action) {
        var _ = call(rank -> {
            action.run(rank);
            return true;
        });
    }

    /**
     * Runs a task on every rank, and returns the results in rank order.
     *
     * @throws RankFailedException if a rank throws
     */
    public <T extends @Nullable Object> List<T> call(Task<T> task) {
        return new Run<>(task).await();
    }

    private boolean isLarge() {
        return worldSize > MOST_PLATFORM_THREADS;
    }

    private record Failure(int rank, Throwable cause) {}

    private final class Run<T extends @Nullable Object> {
        private final Task<T> task;
        private final Rendezvous store = new MemoryRendezvous();
        private final List<MusterProvider> backends = World.installedBackends();
        private final AtomicReferenceArray<T> results = new AtomicReferenceArray<>(worldSize);
        private final AtomicReference<@Nullable Failure> failure = new AtomicReference<>();
        private final CountDownLatch ended = new CountDownLatch(worldSize);

        /** Opens when all ranks have ended or one has failed. */
        private final CountDownLatch decided = new CountDownLatch(1);

        Run(Task<T> task) {
            this.task = task;
        }

        List<T> await() {
            List<Thread> threads = IntStream.range(0, worldSize)
                    .mapToObj(rank -> newThread().name("muster-rank-" + rank).start(() -> live(rank)))
                    .toList();
            try {
                try {
                    decided.await();
                } finally {
                    threads.forEach(Thread::interrupt);
                    var _ = ended.await(GRACE.toMillis(), TimeUnit.MILLISECONDS);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new MusterException("the simulation was interrupted", e);
            }
            Failure first = failure.get();
            if (first != null) {
                throw new RankFailedException(first.rank(), first.cause());
            }
            return IntStream.range(0, worldSize).mapToObj(results::get).toList();
        }

        private Thread.Builder newThread() {
            return isLarge() ? Thread.ofVirtual() : Thread.ofPlatform().daemon();
        }

        private void live(int number) {
            try (Rank rank = join(number)) {
                try {
                    results.set(number, task.call(rank));
                } catch (Throwable e) {
                    // Recorded before peers hear of it, so that none of them can be mistaken for the first.
                    failure.compareAndSet(null, new Failure(number, e));
                    rank.abort(e);
                }
            } catch (Throwable e) {
                failure.compareAndSet(null, new Failure(number, e));
            }
            ended.countDown();
            if (failure.get() != null || ended.getCount() == 0) {
                decided.countDown();
            }
        }

        private Rank join(int number) {
            JoinOptions given = options.apply(number);
            JoinOptions.Builder builder = given.toBuilder()
                    .worldRank(number, worldSize)
                    .rendezvous(store)
                    .beneathProviders(backends);
            if (isLarge() && given.settings().get(Setting.STAGING_BYTES).isEmpty()) {
                builder.set(Setting.STAGING_BYTES, LARGE_WORLD_STAGING_BYTES);
            }
            JoinOptions own = builder.build();
            return plan == null ? Muster.join(own) : Muster.join(plan, own);
        }
    }
}
