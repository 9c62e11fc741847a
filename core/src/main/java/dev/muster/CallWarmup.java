package dev.muster;

import dev.muster.internal.backend.BackendTraits;
import dev.muster.internal.call.Dispatcher;
import dev.muster.internal.join.World;
import dev.muster.provider.Setting;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Has the JIT compile the path of a call while an engine is still loading. Daemon threads form a private world on the same
 * backend as the engine's group, and make {@link WarmupCalls} until those stop getting faster.
 *
 * <p>Compiled code serves the whole JVM, so this happens once for each backend: once for a pair, once for a larger
 * group, and once for a group in two levels. It starts only when a group has been open for a moment, and ends early if
 * the rank closes or the engine's own calls are frequent enough to do the same job.
 */
final class CallWarmup implements AutoCloseable {
    /** A test that joins, makes a few calls and closes is over before this. */
    private static final Duration DELAY = Duration.ofMillis(200);

    private static final Duration LIMIT = Duration.ofSeconds(15);

    /** The pause after each round of calls, which leaves the cores to the compiler and to the engine. */
    private static final Duration PAUSE = Duration.ofMillis(1);

    /** HotSpot compiles a method fully after some thousands of calls, and so many rounds make them. */
    private static final int FEWEST_ROUNDS = 400;

    /** Longer than one compilation takes on a busy core. */
    private static final Duration SETTLING = Duration.ofMillis(700);

    /**
     * The worlds that come and go before the long one. A group's first calls allocate and map what later ones use, and
     * compiled code that had not seen this would be thrown away at the engine's first call.
     */
    private static final int SHORT_WORLDS = 4;

    private static final int ROUNDS_OF_A_SHORT_WORLD = 12;

    private static final long CALLS_OF_A_HOT_GROUP = 20_000;

    /** What has been warmed up in this JVM, or is being. Like compiled code, it is nothing that a world can see. */
    private static final Set<Target> CLAIMED = ConcurrentHashMap.newKeySet();

    private final World world;
    private final Map<Target, Thread> threads = new HashMap<>();

    /** The smallest group that runs the same code as one of the engine's. */
    private record Target(String backend, int members, boolean twoLevels) {
        static Target like(Dispatcher group) {
            int members = group.hasTwoLevels() ? 4 : Math.min(3, group.group().size());
            return new Target(group.group().backend(), members, group.hasTwoLevels());
        }
    }

    private CallWarmup(World world) {
        this.world = world;
    }

    /** Starts to warm up the calls of a group that has just formed, unless that is unwanted, impossible or done. */
    static void startFor(World world, Dispatcher group) {
        Target target = Target.like(group);
        if (target.members() > 1
                && world.wantsWarmup()
                && !CLAIMED.contains(target)
                && world.backend(target.backend()) instanceof BackendTraits traits
                && traits.servesThreads()) {
            world.shared(CallWarmup.class, () -> new CallWarmup(world)).start(target, group);
        }
    }

    private synchronized void start(Target target, Dispatcher group) {
        threads.computeIfAbsent(
                target, _ -> Thread.ofPlatform().name("muster-warmup").daemon().start(() -> warmUp(target, group)));
    }

    private void warmUp(Target target, Dispatcher group) {
        LockSupport.parkNanos(DELAY.toNanos());
        if (Thread.currentThread().isInterrupted() || !CLAIMED.add(target)) {
            return;
        }
        try {
            Simulation simulation = Simulation.of(target.members()).with(options(target));
            for (int i = 0; i < SHORT_WORLDS; i++) {
                simulation.run(CallWarmup::makeFirstCalls);
            }
            simulation.run(rank -> makeCalls(rank, group));
        } catch (RuntimeException e) {
            if (Thread.currentThread().isInterrupted()) {
                CLAIMED.remove(target);
            }
            System.getLogger("dev.muster").log(Level.DEBUG, "The warm-up ended early", e);
        }
    }

    /** None of the engine's settings of the network apply, so any socket is on loopback, and has a secret of its own. */
    private JoinOptions options(Target target) {
        JoinOptions.Builder options = JoinOptions.builder()
                .environment(Map.of())
                .worldName(World.WARMUP_NAME)
                .backend(world.backend(target.backend()))
                .set(World.TWO_LEVEL, target.twoLevels())
                .set(Setting.SECRET, UUID.randomUUID().toString())
                // Or these calls would have SIMD kernels compiled, which takes seconds and helps only an engine that
                // reduces much.
                .set(Setting.WARMUP, false)
                .timeout(LIMIT);
        world.settings()
                .get(Setting.SHARED_MEMORY_DIRECTORY)
                .ifPresent(directory -> options.set(Setting.SHARED_MEMORY_DIRECTORY, directory));
        return options.build();
    }

    private static void makeFirstCalls(Rank rank) {
        try (WarmupCalls calls = new WarmupCalls(rank)) {
            for (int round = 0; round < ROUNDS_OF_A_SHORT_WORLD; round++) {
                calls.makeRound(round);
                var _ = calls.agree(true); // Only so that the JIT sees a group's first message.
            }
        }
    }

    private static void makeCalls(Rank rank, Dispatcher enginesGroup) throws InterruptedException {
        try (WarmupCalls calls = new WarmupCalls(rank)) {
            long start = System.nanoTime();
            long best = Long.MAX_VALUE;
            long improvedAt = start;
            boolean more = true;
            for (int round = 0; more; round++) {
                long before = System.nanoTime();
                calls.makeRound(round);
                long now = System.nanoTime();
                if (now - before < best - best / 10) {
                    best = now - before;
                    improvedAt = now;
                }
                boolean improving = round < FEWEST_ROUNDS || now - improvedAt < SETTLING.toNanos();
                more = calls.agree(
                        improving && now - start < LIMIT.toNanos() && enginesGroup.calls() < CALLS_OF_A_HOT_GROUP);
                Thread.sleep(PAUSE);
            }
        }
    }

    /** Stops the threads, and waits until they have removed their files. */
    @Override
    public synchronized void close() {
        threads.values().forEach(Thread::interrupt);
        boolean interrupted = Thread.interrupted();
        try {
            for (Thread thread : threads.values()) {
                var _ = thread.join(LIMIT);
            }
        } catch (InterruptedException _) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
