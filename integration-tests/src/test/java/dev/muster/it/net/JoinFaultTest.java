package dev.muster.it.net;

import static dev.muster.it.net.Loopback.assertFails;
import static dev.muster.it.net.Loopback.assertWorks;
import static dev.muster.it.net.Loopback.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Rank;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.internal.rendezvous.store.StoreRendezvousProvider;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.rendezvous.Rendezvous;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A process dies or stops while ranks join or form a group. Where the deadline is an hour, no test has waited for it. */
@Timeout(120)
@EnabledOnOs(OS.LINUX)
class JoinFaultTest {
    @TempDir
    Path directory;

    private PlainJob inDirectory(int size) throws IOException {
        return new PlainJob(size).with("MUSTER_TIMEOUT", 3600).with("MUSTER_RENDEZVOUS_DIR", directory);
    }

    private void awaitKey(String key) throws Exception {
        awaitKeys(key, 1);
    }

    private void awaitKeys(String key, int count) throws Exception {
        while (true) {
            try (Stream<Path> files = Files.walk(directory)) {
                if (files.filter(file -> file.endsWith(key)).count() >= count) {
                    return;
                }
            } catch (UncheckedIOException _) {
                // A draft was renamed meanwhile.
            }
            Thread.sleep(20);
        }
    }

    @Test
    void aRankThatDiesInTheJoinIsNamedAndItsReplacementJoinsTheNextAttempt() throws Exception {
        PlainJob job = inDirectory(4);
        List<Future<Boolean>> survivors = Stream.of(0, 3)
                .map(number -> inBackground(() -> {
                    assertFails(() -> job.join(number), Reason.PEER_DIED, 2);
                    return true;
                }))
                .toList();
        try (Program victim = ScriptedRank.start(job, 2)) {
            awaitKey("claim/2");
            awaitKey("claim/3");
            victim.process.destroyForcibly().waitFor();
        }
        Future<Boolean> replacement = job.start(2, rank -> assertWorks(rank.world()));
        PlainJob.await(survivors);
        List<Future<Boolean>> again = Stream.of(0, 3)
                .map(number -> job.start(number, rank -> assertWorks(rank.world())))
                .toList();
        // Rank 1, missing so far, comes once the next attempt has begun.
        awaitKeys("claim/3", 2);
        job.start(1, rank -> assertWorks(rank.world())).get();
        PlainJob.await(again);
        replacement.get();
    }

    @Test
    void theStoreOfRankZeroSeesSuchADeathToo() throws Exception {
        PlainJob job = new PlainJob(3).with("MUSTER_TIMEOUT", 3600);
        Future<?> first = inBackground(() -> assertFails(() -> job.join(0), Reason.PEER_DIED, 1));
        try (Program victim = ScriptedRank.start(job, 1);
                Rendezvous store = connect(job)) {
            while (!hasClaimed(store, 1)) {
                Thread.sleep(20);
            }
            victim.process.destroyForcibly().waitFor();
            first.get();
        }
    }

    /** Looks into the store as one more client. */
    private static boolean hasClaimed(Rendezvous store, int rank) {
        String world = UUID.nameUUIDFromBytes("default".getBytes(UTF_8)).toString();
        return store.get(world + "/leader", Duration.ZERO)
                .flatMap(epoch -> store.get(new String(epoch, UTF_8) + "/claim/" + rank, Duration.ZERO))
                .isPresent();
    }

    private static Rendezvous connect(PlainJob job) {
        InvocationHandler rank = (_, method, _) -> switch (method.getName()) {
            case "settings" -> Settings.of(job.variables(2));
            case "timeout" -> Duration.ofMinutes(1);
            default -> 2;
        };
        return new StoreRendezvousProvider().open((RankContext)
                Proxy.newProxyInstance(RankContext.class.getClassLoader(), new Class<?>[] {RankContext.class}, rank));
    }

    @Test
    void theDeathOfRankZeroIsLoggedAndItsReplacementCompletesTheJoin() throws Exception {
        PlainJob job = inDirectory(3);
        try (Warnings log = new Warnings();
                Program victim = ScriptedRank.start(job, 0)) {
            Future<Boolean> waiting = job.start(1, rank -> assertWorks(rank.world()));
            awaitKey("claim/1");
            victim.process.destroyForcibly().waitFor();
            assertThat(log.await("Rank 0 died")).contains("rank 1 waits");
            PlainJob.await(List.of(
                    waiting,
                    job.start(0, rank -> assertWorks(rank.world())),
                    job.start(2, rank -> assertWorks(rank.world()))));
        }
    }

    @Test
    void aMemberThatDiesAfterAskingForAGroupIsNamedThoughAnotherHasNotAsked() throws Exception {
        PlainJob job = inDirectory(3);
        try (Program victim = ScriptedRank.start(job, 1)) {
            List<Rank> others = PlainJob.await(List.of(job.startJoining(0), job.startJoining(2)));
            victim.tell("barrier");
            awaitKey("0-1");
            victim.process.destroyForcibly().waitFor();
            assertFails(others.getFirst()::world, Reason.PEER_DIED, 1);
            others.forEach(Rank::close);
        }
    }

    /** The kernel accepts connections for a process that is stopped, as it does for this socket. */
    @Test
    @Tag("thorough")
    void aStoreThatNeverAnswersIsGivenUpAtTheDeadline() throws Exception {
        try (ServerSocket silent = Loopback.listen()) {
            PlainJob job =
                    new PlainJob(2).with("MASTER_PORT", silent.getLocalPort()).with("MUSTER_TIMEOUT", 11);
            long start = System.nanoTime();
            assertFails(() -> job.join(1), Reason.TIMEOUT, 0);
            // A second attempt of full length would end at 20 s.
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(18));
        }
    }

    @Test
    @Tag("thorough")
    void aStoreThatStopsLateInAWaitDoesNotProlongItAndServesAgainWhenItWakes() throws Exception {
        PlainJob job = new PlainJob(2);
        try (Program host = ScriptedRank.start(job, 0);
                Rank rank = job.with("MUSTER_TIMEOUT", 12).join(1)) {
            long start = System.nanoTime();
            Future<?> forming = inBackground(() -> assertFails(rank::world, Reason.TIMEOUT, 0));
            Thread.sleep(Duration.ofSeconds(8));
            try (Program kill = new Program(List.of("sh", "-c", "kill -STOP " + host.process.pid()), Map.of())) {
                kill.succeeded();
            }
            forming.get();
            // A timeout from the last request would end at 20 s.
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(18));

            try (Program kill = new Program(List.of("sh", "-c", "kill -CONT " + host.process.pid()), Map.of())) {
                kill.succeeded();
            }
            host.tell("close");
            host.await("did close");
            assertFails(() -> rank.group("next", List.of(0, 1)), Reason.PEER_CLOSED, 0);
        }
    }
}
