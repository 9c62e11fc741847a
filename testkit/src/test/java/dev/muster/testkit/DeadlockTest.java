package dev.muster.testkit;

import static dev.muster.testkit.FailingTests.thrownBy;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Rank;
import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class DeadlockTest {
    private static final List<Integer> PAIR = List.of(0, 1);

    /** Well beyond the time in which a deadlock is confirmed. A busy machine can only hide a false alarm. */
    private static final Duration LATE = Duration.ofMillis(1200);

    private ScheduledExecutorService olderThanTheRanks;

    @BeforeEach
    void startAPool() throws Exception {
        olderThanTheRanks = Executors.newSingleThreadScheduledExecutor();
        olderThanTheRanks.submit(() -> {}).get();
    }

    @AfterEach
    void endThePool() {
        olderThanTheRanks.close();
    }

    @Test
    void aCycleAcrossGroupsIsReportedWithTheCallers() {
        Throwable report = thrownBy(Stuck.class, "acrossGroups");

        assertThat(report).hasMessageMatching("""
                deadlock: no thread can go on
                  rank 0 waits for rank 1 in barrier on group 'a' \\(DeadlockTest.java:\\d+\\)
                  rank 1 waits for rank 0 in barrier on group 'b' \\(DeadlockTest.java:\\d+\\)
                  rank 2 has returned""");
        assertThat(report.getSuppressed())
                .extracting(Throwable::getMessage)
                .containsExactly("muster-rank-0", "muster-rank-1");
    }

    @Test
    void aCycleThroughAFormationAStreamAndALatch() {
        assertThat(linesOf("throughEverything"))
                .containsExactly(
                        "rank 0 waits for rank 1 in forming group 'late'",
                        "rank 1 waits for a stream",
                        "rank 1, on thread muster-stream-1-1, waits for rank 2 in a receive on group 'world'",
                        "rank 2 waits for a call that it enqueued earlier",
                        "rank 2, on thread muster-stream-2-1, waits for another thread");
    }

    @Test
    void sendsThatOnlyBufferingLetsPassAreACycle() {
        assertThat(linesOf("sendsFirst"))
                .containsExactly(
                        "rank 0 waits for rank 1 in a send on group 'world'",
                        "rank 1 waits for rank 0 in a send on group 'world'");
    }

    @Test
    void aRankThatHasReturnedIsNamedByTheBackend() {
        assertThat(thrownBy(Stuck.class, "returns"))
                .isInstanceOf(CommunicationException.class)
                .hasMessageContaining("rank 1 closed");
    }

    @Test
    void aRankThatHasReturnedIsNamedThoughTheBackendCannotSeeIt() {
        assertThat(linesOf("returnsUnseen"))
                .containsExactly("rank 0 waits for rank 1 in barrier on group 'world'", "rank 1 has returned");
    }

    @Test
    @Tag("thorough")
    void aTimeoutSaysWhichThreadsKeptItFromBeingADeadlock() {
        Throwable failure = thrownBy(Stuck.class, "sleeps");

        assertThat(failure).isInstanceOf(CommunicationException.class);
        assertThat(failure.getSuppressed()[0]).hasMessageEndingWith("could go on: [muster-rank-1]");
    }

    private static List<String> linesOf(String test) {
        return thrownBy(Stuck.class, test)
                .getMessage()
                .lines()
                .skip(1)
                .map(line -> line.strip().replaceFirst(" \\(.*\\)$", ""))
                .toList();
    }

    @RankTest(ranks = 2)
    void noAlarmWhileAStreamCanBreakTheCycle(Rank rank) {
        breakCycle(rank, group -> {
            DeviceStream stream = rank.newStream();
            stream.enqueue(DeadlockTest::sleepPastDetection);
            group.on(stream).barrier();
        });
    }

    @RankTest(ranks = 2)
    void noAlarmWhileASharedSchedulerCan(Rank rank) {
        breakCycle(rank, group -> {
            var _ = olderThanTheRanks.schedule(group::barrier, LATE.toMillis(), MILLISECONDS);
        });
    }

    @RankTest(ranks = 2)
    void noAlarmWhileASleepingVirtualThreadCan(Rank rank) {
        breakCycleOn(rank, Thread::startVirtualThread, DeadlockTest::sleepPastDetection);
    }

    @RankTest(ranks = 2)
    @Tag("thorough")
    void noAlarmWhileABusyVirtualThreadCan(Rank rank) {
        breakCycleOn(rank, Thread::startVirtualThread, () -> {
            for (long start = System.nanoTime(); System.nanoTime() - start < LATE.toNanos(); ) {
                Thread.onSpinWait();
            }
        });
    }

    @RankTest(ranks = 2)
    @Tag("thorough")
    void noAlarmWhileAHelperThreadCan(Rank rank) {
        breakCycleOn(rank, Thread.ofPlatform()::start, DeadlockTest::sleepPastDetection);
    }

    @RankTest(ranks = 2)
    @Tag("thorough")
    void noAlarmWhileADelayedTaskOfTheCommonPoolCan(Rank rank) {
        breakCycleOn(rank, CompletableFuture.delayedExecutor(LATE.toMillis(), MILLISECONDS), () -> {});
    }

    /** Rank 0's batch is held up by rank 2, which rank 1 releases only once its own part of the batch is done. */
    @RankTest(ranks = 3)
    void theMatchedPartOfABatchGoesAhead(Rank rank) {
        Communicator world = rank.world();
        int[] got = new int[1];
        switch (rank.worldRank()) {
            case 0 ->
                world.exchange(new Batch().send(Buffer.wrap(new int[] {7}), 1).receive(Buffer.wrap(got), 2));
            case 1 -> {
                world.receive(Buffer.wrap(got), 0);
                world.send(Buffer.wrap(got), 2);
            }
            default -> {
                world.receive(Buffer.wrap(got), 1);
                world.send(Buffer.wrap(got), 0);
            }
        }
        assertThat(got).containsExactly(7);
    }

    private static void breakCycleOn(Rank rank, Executor helper, Runnable first) {
        breakCycle(
                rank,
                group -> helper.execute(() -> {
                    first.run();
                    group.barrier();
                }));
    }

    /** The ranks' own threads wait for each other in two groups, until something else makes one of rank 0's calls. */
    private static void breakCycle(Rank rank, Consumer<Communicator> barrierLater) {
        Communicator a = rank.group("a", PAIR);
        Communicator b = rank.group("b", PAIR);
        int[] value = {rank.worldRank()};
        if (rank.worldRank() == 0) {
            barrierLater.accept(b);
        } else {
            b.barrier();
        }
        a.broadcast(Buffer.wrap(value), 1);
        assertThat(value).containsExactly(1);
    }

    private static void sleepPastDetection() {
        for (long start = System.nanoTime(); System.nanoTime() - start < LATE.toNanos(); ) {
            LockSupport.parkNanos(LATE.toNanos());
        }
    }

    static class Stuck {
        private final CountDownLatch never = new CountDownLatch(1);

        @RankTest(ranks = 3)
        void acrossGroups(Rank rank) {
            if (rank.worldRank() < 2) {
                List.of(rank.group("a", PAIR), rank.group("b", PAIR))
                        .get(rank.worldRank())
                        .barrier();
            }
        }

        @RankTest(ranks = 3)
        void throughEverything(Rank rank) {
            Communicator world = rank.world();
            DeviceStream stream = rank.newStream();
            Buffer value = Buffer.wrap(new int[1]);
            switch (rank.worldRank()) {
                case 0 -> rank.group("late", PAIR);
                case 1 -> {
                    world.on(stream).receive(value, 2);
                    stream.synchronize();
                }
                default -> {
                    CompletableFuture<Void> gate = new CompletableFuture<>();
                    stream.enqueue(gate::join);
                    world.on(stream).send(value, 1);
                    try {
                        world.synchronize();
                    } finally {
                        gate.complete(null);
                    }
                }
            }
        }

        void buffering(JoinOptions.Builder options) {
            options.backend(new BufferingProvider());
        }

        @RankTest(ranks = 2, options = "buffering")
        void sendsFirst(Rank rank) {
            rank.world().send(Buffer.wrap(new int[1]), 1 - rank.worldRank());
            rank.world().receive(Buffer.wrap(new int[1]), 1 - rank.worldRank());
        }

        @RankTest(ranks = 2)
        void returns(Rank rank) {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                world.barrier();
            }
        }

        @RankTest(ranks = 2, options = "buffering")
        void returnsUnseen(Rank rank) {
            returns(rank);
        }

        void shortTimeout(JoinOptions.Builder options) {
            options.timeout(Duration.ofSeconds(3));
        }

        @RankTest(ranks = 2, options = "shortTimeout")
        void sleeps(Rank rank) throws InterruptedException {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                world.barrier();
            }
            assertThat(never.await(60_000, MILLISECONDS)).isFalse();
        }
    }
}
