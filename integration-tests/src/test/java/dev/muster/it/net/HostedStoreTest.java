package dev.muster.it.net;

import static dev.muster.it.net.Loopback.assertFails;
import static dev.muster.it.net.Loopback.assertWorks;
import static dev.muster.it.net.Loopback.inBackground;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.MusterException;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The life of the store that rank 0 hosts. Ranks are threads here; {@link ProcessTest} has processes. */
class HostedStoreTest {
    @Test
    void groupsStillFormAfterRankZeroHasClosedAndThenNothingIsLeft() throws Exception {
        Set<Thread> before = storeThreads();
        PlainJob job = new PlainJob(3);
        List<Rank> ranks =
                PlainJob.await(IntStream.range(0, 3).mapToObj(job::startJoining).toList());
        Set<Thread> started = storeThreads();
        started.removeAll(before);
        ranks.getFirst().close();
        new ServerSocket(job.port(), 1, Loopback.ADDRESS).close();

        Future<Communicator> other = inBackground(() -> ranks.get(2).group("late", List.of(1, 2)));
        assertThat(ranks.get(1).group("late", List.of(1, 2)).size())
                .isEqualTo(other.get().size());
        assertFails(() -> ranks.get(1).group("with 0", List.of(0, 1)), Reason.PEER_CLOSED, 0);
        ranks.forEach(Rank::close);
        assertThat(started).hasSize(1);
        assertThat(started.iterator().next().join(Duration.ofMinutes(1))).isTrue();
    }

    private static Set<Thread> storeThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("muster-store"))
                .collect(Collectors.toSet());
    }

    @Test
    void ranksJoinAgainAndAgainWhicheverOfThemLags() throws Exception {
        PlainJob job = new PlainJob(3);
        PlainJob.await(IntStream.range(0, 3)
                .mapToObj(number -> inBackground(() -> {
                    for (int round = 0; round < 9; round++) {
                        try (Rank rank = job.join(number)) {
                            assertWorks(rank.world());
                            Thread.sleep(round % 3 == number ? 30 : 0);
                        }
                    }
                    return true;
                }))
                .toList());
    }

    @Test
    void twoWorldsOfOneJvmShareTheStoreAndOutliveEachOther() throws Exception {
        PlainJob job = new PlainJob(2);
        List<Future<Rank>> joining = new ArrayList<>();
        for (String world : List.of("first", "second")) {
            for (int rank : List.of(0, 1)) {
                joining.add(inBackground(
                        () -> Muster.join(job.options(rank).worldName(world).build())));
            }
        }
        List<Rank> ranks = PlainJob.await(joining);
        for (List<Rank> world : List.of(ranks.subList(0, 2), ranks.subList(2, 4))) {
            PlainJob.await(world.stream()
                    .map(rank -> inBackground(() -> {
                        try (rank) {
                            assertWorks(rank.world());
                        }
                        return true;
                    }))
                    .toList());
        }
    }

    @Test
    void aThreadThatWaitsForOneGroupDoesNotHoldUpAnother() throws Exception {
        new PlainJob(2).run(rank -> {
            Future<Communicator> slow = rank.worldRank() == 0 ? inBackground(rank::world) : null;
            for (int i = 0; i < 3; i++) {
                try (Communicator quick = rank.group("quick", List.of(1, 0))) {
                    assertWorks(quick);
                }
            }
            assertWorks(slow == null ? rank.world() : slow.get());
        });
    }

    @Test
    void anInterruptedRankStillTellsItsPeers() throws Exception {
        CountDownLatch failed = new CountDownLatch(1);
        new PlainJob(2).run(rank -> {
            if (rank.worldRank() == 1) {
                Thread.currentThread().interrupt();
                assertFails(rank::world, Reason.INTERRUPTED, 1);
                assertThat(Thread.interrupted()).isTrue();
                failed.countDown();
            } else {
                failed.await();
                assertFails(rank::world, Reason.INTERRUPTED, 1);
            }
        });
    }

    @Test
    void aRankZeroThatNeverComesIsNamedWithItsAddress() throws Exception {
        PlainJob job = new PlainJob(2);
        assertThat(assertFails(
                        () -> Muster.join(
                                job.options(1).timeout(Duration.ofMillis(100)).build()),
                        Reason.TIMEOUT,
                        0))
                .hasMessageContainingAll("127.0.0.1:" + job.port(), "MASTER_ADDR");
        Thread.currentThread().interrupt();
        assertFails(() -> job.join(1), Reason.INTERRUPTED, 1);
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void aPortThatSomethingElseHasIsRefused() throws Exception {
        try (ServerSocket other = Loopback.listen()) {
            PlainJob job = new PlainJob(2).with("MASTER_PORT", other.getLocalPort());
            assertThatExceptionOfType(MusterException.class)
                    .isThrownBy(() -> Muster.join(
                            job.options(0).timeout(Duration.ofMillis(100)).build()))
                    .withMessageContainingAll("is taken", "a free MASTER_PORT");
        }
    }

    @Test
    void anAddressThatCannotServeIsRefused() throws Exception {
        PlainJob job = new PlainJob(2);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> job.with("MASTER_ADDR", "0.0.0.0").join(0))
                .withMessageContaining("one address of that rank's host");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> job.with("MASTER_PORT", "").join(1))
                .withMessageContaining("MASTER_PORT is not");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> job.with("MASTER_PORT", 70_000).join(1))
                .withMessageContaining("from 1 to 65535");
    }
}
