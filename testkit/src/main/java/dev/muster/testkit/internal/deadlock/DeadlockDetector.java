package dev.muster.testkit.internal.deadlock;

import dev.muster.RankFailedException;
import dev.muster.Simulation;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.Interceptor;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.memory.MemoryKind;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;

/**
 * Runs one simulation, whose ranks all have it as their first interceptor, and ends it if it deadlocks.
 *
 * <p>A deadlock is a state in which each thread of the JVM either sleeps until another wakes it, or is in a call or a
 * formation that lacks a peer. Nothing less will do: any thread that still runs could wake a helper, which could make
 * the missing call.
 */
public final class DeadlockDetector implements Interceptor {
    private static final Duration TICK = Duration.ofMillis(50);

    /**
     * A thread that has been woken looks asleep until it gets a core. So the state has to last while this thread, which
     * competes for the same cores, is woken so many times.
     */
    private static final int CONFIRMING_TICKS = 10;

    private final WaitRegistry registry = new WaitRegistry();
    private final Map<Long, Integer> rankThreads = new ConcurrentHashMap<>();

    /** Creates a watch for one run. */
    public DeadlockDetector() {}

    @Override
    public String name() {
        return "deadlock-watch";
    }

    /** Forming counts as a group's first collective. It polls for those who have failed or left, as a backend may. */
    @Override
    public <T> T form(Membership group, Supplier<T> formation) {
        int rank = group.owner().worldRank();
        Supplier<List<Integer>> missing =
                registry.attempt(group).enterCollective(group.members().indexOf(rank));
        return registry.during(new PendingWait(rank, "forming group '" + group.name() + "'", missing), formation);
    }

    /** Calls on a device wait in its driver, where they cannot be seen. Threads that await them count as active. */
    @Override
    public Collective wrap(Membership group, Capabilities capabilities, Collective backend) {
        boolean detectsDeaths = capabilities.properties().contains(Property.DEATH_DETECTION);
        return group.kind() == MemoryKind.HOST
                ? new MonitoredCollective(backend, registry, group, detectsDeaths)
                : backend;
    }

    /**
     * Runs an action on every rank, as {@link Simulation#run} does.
     *
     * @throws AssertionError if they deadlock
     */
    public void run(Simulation simulation, Simulation.Action action) throws InterruptedException {
        FutureTask<Boolean> outcome = new FutureTask<>(
                () -> simulation.run(rank -> {
                    rankThreads.put(Thread.currentThread().threadId(), rank.worldRank());
                    action.run(rank);
                }),
                true);
        Thread runner = Thread.ofPlatform().name("muster-simulation").daemon().start(outcome);
        List<String> active;
        try {
            active = watch(runner);
        } finally {
            runner.interrupt();
            runner.join();
        }
        if (outcome.state() == FutureTask.State.FAILED) {
            Throwable failure = outcome.exceptionNow();
            explainTimeout(failure, active);
            if (failure instanceof Error error) {
                throw error;
            }
            throw (RuntimeException) failure;
        }
    }

    /** Returns, once the simulation has ended, the threads that were active when the ranks last made no progress. */
    private List<String> watch(Thread runner) throws InterruptedException {
        List<String> active = List.of();
        ThreadDump first = null;
        int ticks = 0;
        for (long version = -1; !runner.join(TICK); ) {
            long before = version;
            version = registry.version();
            ThreadDump now = version == before ? ThreadDump.take(registry) : null;
            if (now != null
                    && registry.version() == version
                    && !registry.waits().isEmpty()) {
                active = now.active();
            }
            if (now == null || !now.active().isEmpty()) {
                first = null;
            } else if (first == null || !now.isSameAs(first)) {
                first = now;
                ticks = 0;
            } else if (++ticks >= CONFIRMING_TICKS && now.allHavePolledSince(first) && registry.version() == version) {
                throw DeadlockReport.of(now, rankThreads);
            }
        }
        return active;
    }

    private static void explainTimeout(Throwable failure, List<String> active) {
        if (failure instanceof RankFailedException
                && failure.getCause() instanceof CommunicationException cause
                && cause.reason() == Reason.TIMEOUT
                && !active.isEmpty()) {
            cause.addSuppressed(
                    new Exception("not reported as a deadlock, since these threads could go on: " + active));
        }
    }
}
