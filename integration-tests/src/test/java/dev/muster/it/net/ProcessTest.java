package dev.muster.it.net;

import static dev.muster.it.net.Loopback.assertFails;
import static dev.muster.it.net.Loopback.assertWorks;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.MusterException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs on rank 0's store and {@code tcp} in which one rank is a process, with real exits and signals. */
class ProcessTest {
    private static PlainJob job(int size) throws Exception {
        return new PlainJob(size).with("MUSTER_BACKEND", "tcp");
    }

    @Test
    void rankZeroExitsOnlyOnceTheOthersHaveFormedTheirGroupsAndClosed() throws Exception {
        PlainJob job = job(3);
        try (Program host = ScriptedRank.start(job, 0)) {
            List<Rank> others = PlainJob.await(List.of(job.startJoining(1), job.startJoining(2)));
            assertThatExceptionOfType(MusterException.class)
                    .isThrownBy(() -> job.join(0))
                    .withMessageContainingAll("is taken", "another rank 0");
            host.tell("close\nexit");
            host.await("did close");
            assertThat(host.process.waitFor(Duration.ofMillis(300))).isFalse();
            PlainJob.await(others.stream()
                    .map(rank -> Loopback.inBackground(() -> {
                        try (rank) {
                            assertWorks(rank.group("late", List.of(1, 2)));
                        }
                        return true;
                    }))
                    .toList());
            assertThat(host.process.waitFor(Duration.ofSeconds(50))).isTrue();
            assertThat(host.succeeded()).containsExactly("started", "did close");
        }
    }

    @Test
    void survivorsOfRankZeroNameItAndCarryOnWithItsReplacement() throws Exception {
        killAndReplace(0);
    }

    @Test
    void survivorsOfAnotherRankDoTheSame() throws Exception {
        killAndReplace(2);
    }

    private static void killAndReplace(int victim) throws Exception {
        PlainJob job = job(3);
        CountDownLatch formed = new CountDownLatch(2);
        try (Program child = ScriptedRank.start(job, victim)) {
            child.tell("barrier");
            List<Future<Boolean>> survivors = Stream.of(1, 2 - victim)
                    .map(number -> Loopback.inBackground(() -> {
                        try (Rank rank = job.join(number)) {
                            Communicator world = rank.world();
                            world.barrier();
                            formed.countDown();
                            assertFails(() -> world.receiveMessage(victim), Reason.PEER_DIED, victim);
                            assertFails(() -> rank.group("new", List.of(victim, number)), Reason.PEER_DIED, victim);
                        }
                        return job.start(number, rank -> assertWorks(rank.world()))
                                .get();
                    }))
                    .toList();
            formed.await();
            child.process.destroyForcibly().waitFor();
            Future<Boolean> replacement = job.start(victim, rank -> assertWorks(rank.world()));
            PlainJob.await(survivors);
            replacement.get();
        }
    }

    /** Ranks whose shared memory is in different directories are on different hosts, as far as Muster can tell. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 4})
    void aDeathInAGroupOfTwoLevelsIsNamedOnEveryHost(int victim, @TempDir Path directory) throws Exception {
        PlainJob job = new PlainJob(5);
        List<PlainJob> onItsHost = new ArrayList<>();
        for (String host : List.of("a", "a", "b", "b", "b")) {
            onItsHost.add(job.with("MUSTER_SHM_DIR", Files.createDirectories(directory.resolve(host))));
        }
        CountDownLatch reducing = new CountDownLatch(job.size() - 1);
        try (Program child = ScriptedRank.start(onItsHost.get(victim), victim)) {
            child.tell("reduce");
            List<Future<Boolean>> survivors = IntStream.range(0, job.size())
                    .filter(number -> number != victim)
                    .mapToObj(number -> onItsHost.get(number).start(number, rank -> {
                        Communicator world = rank.world();
                        assertFails(
                                () -> ScriptedRank.reduceUntilFailure(world, () -> {
                                    assertThat(world.lastAlgorithm()).isEqualTo("two-level-reduction");
                                    reducing.countDown();
                                }),
                                Reason.PEER_DIED,
                                victim);
                    }))
                    .toList();
            assertThat(reducing.await(1, TimeUnit.MINUTES)).isTrue();
            child.process.destroyForcibly().waitFor();
            PlainJob.await(survivors);
        }
    }

    /** The store stops with rank 0, and closing must not wait for it. */
    @Test
    @Tag("thorough")
    void aStoppedRankIsNamedAtTheDeadlineAndNotTakenForDead() throws Exception {
        PlainJob job = job(2);
        Duration timeout = Duration.ofSeconds(8);
        try (Program child = ScriptedRank.start(job, 0)) {
            child.tell("barrier");
            Rank rank = job.with("MUSTER_TIMEOUT", timeout.toSeconds()).join(1);
            rank.world().barrier();
            try (Program kill = new Program(List.of("sh", "-c", "kill -STOP " + child.process.pid()), Map.of())) {
                kill.succeeded();
            }
            assertFails(rank.world()::barrier, Reason.TIMEOUT, 0);
            long start = System.nanoTime();
            rank.close();
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(timeout);
        }
    }
}
