package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.collective.CommunicationException.Reason;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Joining through a directory, as processes do, with threads standing in for them. */
class JoinTest {
    @TempDir
    Path directory;

    private JoinOptions.Builder options(int rank, int size) {
        return JoinOptions.builder().worldRank(rank, size).rendezvous(directory).timeout(Duration.ofSeconds(30));
    }

    private static void inParallel(List<Integer> values, IntConsumer action) {
        values.stream()
                .map(value -> CompletableFuture.runAsync(() -> action.accept(value), task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private static int sum(Rank rank, int value) {
        int[] values = {value};
        rank.world().allReduce(Buffer.wrap(values), Buffer.wrap(values), ReduceOp.SUM);
        return values[0];
    }

    private Plan plan(String yaml) throws IOException {
        return Muster.plan(Files.writeString(Files.createTempFile(directory, "plan", ".yaml"), yaml));
    }

    @Test
    void withNoLauncherTheWorldHasOneRank() {
        try (Rank rank = Muster.join(JoinOptions.builder().environment(Map.of()).build())) {
            assertThat(rank.worldSize()).isEqualTo(1);
            assertThat(sum(rank, 7)).isEqualTo(7);
        }
    }

    @Test
    void aLaunchersVariablesGiveIdentityAndRendezvous() throws IOException {
        Plan plan = plan("{cluster: {world_size: 4}, parallelism: {attention: {tp: 2}}}");
        inParallel(List.of(0, 1, 2, 3), number -> {
            Map<String, String> variables =
                    Map.of("RANK", "" + number, "WORLD_SIZE", "4", "MUSTER_RENDEZVOUS_DIR", directory.toString());
            try (Rank rank = Muster.join(
                    plan, JoinOptions.builder().environment(variables).build())) {
                assertThat(rank.group(Axis.ATTENTION_TP).members()).containsExactly(number & 2, number | 1);
            }
        });
    }

    @Test
    void aWorldWithNowhereToMeetSaysWhatToSet() {
        JoinOptions options =
                JoinOptions.builder().environment(Map.of()).worldRank(0, 2).build();
        assertThatExceptionOfType(UnavailableException.class)
                .isThrownBy(() -> Muster.join(options))
                .withMessageContainingAll("muster run", "MUSTER_RENDEZVOUS_DIR");
    }

    @Test
    void aPlanForMoreRanksThanWereStartedIsRefused() throws IOException {
        Plan plan = plan("cluster: {world_size: 4}");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Muster.join(plan, options(0, 2).build()))
                .withMessageContaining("the plan has 4 ranks, but the world has 2");
    }

    @Test
    void theRankThatNeverComesIsNamed() {
        inParallel(List.of(0, 2), rank -> {
            JoinOptions options =
                    options(rank, 3).timeout(Duration.ofSeconds(2)).build();
            assertFails(() -> Muster.join(options), Reason.TIMEOUT, 1);
        });
    }

    @Test
    void rankZeroIsNamedIfItNeverComes() {
        assertFails(
                () -> Muster.join(options(1, 2).timeout(Duration.ofMillis(50)).build()), Reason.TIMEOUT, 0);
    }

    @Test
    @Timeout(60)
    void aRankThatComesAfterTheOthersGaveUpLearnsWhyAndAllCanTryAgain() {
        assertFails(
                () -> Muster.join(options(0, 2).timeout(Duration.ofMillis(50)).build()), Reason.TIMEOUT, 1);
        assertFails(() -> Muster.join(options(1, 2).timeout(Duration.ofHours(1)).build()), Reason.TIMEOUT, 1)
                .hasMessageContainingAll("had failed before this rank came", "rank 1 did not join");

        inParallel(List.of(1, 0), number -> {
            try (Rank rank = Muster.join(options(number, 2).build())) {
                assertThat(sum(rank, 1)).isEqualTo(2);
            }
        });
    }

    @Test
    void aRankThatIsClaimedTwiceIsNamed() {
        for (List<Integer> ranks : List.of(List.of(0, 0), List.of(0, 1, 1))) {
            inParallel(ranks, rank -> {
                JoinOptions options =
                        options(rank, 3).worldName(ranks.toString()).build();
                assertFails(() -> Muster.join(options), Reason.MISMATCH, ranks.getLast())
                        .hasMessageContaining("claimed twice");
            });
        }
    }

    @Test
    void aPeerWithAnotherPlanOrSizeIsRefused() throws IOException {
        List<Plan> plans = List.of(
                plan("cluster: {world_size: 2}"), plan("{cluster: {world_size: 2}, parallelism: {dense: {tp: 1}}}"));
        inParallel(
                List.of(0, 1),
                rank -> assertFails(
                                () -> Muster.join(
                                        plans.get(rank), options(rank, 2).build()),
                                Reason.MISMATCH,
                                1)
                        .hasMessageContaining("another plan"));
        inParallel(
                List.of(0, 1),
                rank -> assertFails(() -> Muster.join(options(rank, 2 + rank).build()), Reason.MISMATCH, 1)
                        .hasMessageContaining("a world of 3"));
    }

    @Test
    void twoNamedWorldsShareAJvmAndADirectoryWithoutMeeting() {
        inParallel(List.of(0, 1, 10, 11), id -> {
            try (Rank rank =
                    Muster.join(options(id % 10, 2).worldName("w" + id / 10).build())) {
                assertThat(sum(rank, id)).isEqualTo(id < 10 ? 1 : 21);
            }
        });
    }

    @Test
    void successiveJoinsNeverMixAndLeaveNoPileOfKeys() throws IOException {
        inParallel(List.of(0, 1, 2), number -> {
            for (int round = 0; round < 30; round++) {
                try (Rank rank = Muster.join(options(number, 3).build())) {
                    assertThat(sum(rank, round)).isEqualTo(3 * round);
                }
            }
        });
        try (Stream<Path> files = Files.walk(directory)) {
            assertThat(files.filter(file -> file.endsWith("verdict"))).hasSize(1);
        }
    }

    @Test
    void whatAJobKilledWhileJoiningLeftIsIgnored() throws IOException {
        inParallel(List.of(0, 1), rank -> Muster.join(options(rank, 2).build()).close());
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path verdict : files.filter(file -> file.endsWith("verdict")).toList()) {
                Files.delete(verdict);
            }
        }
        inParallel(List.of(1, 0), number -> {
            LockSupport.parkNanos(number == 0 ? 100_000_000 : 0);
            try (Rank rank = Muster.join(options(number, 2).build())) {
                assertThat(sum(rank, 1)).isEqualTo(2);
            }
        });
    }

    @Test
    void anInterruptEndsTheWait() {
        Thread.currentThread().interrupt();
        try {
            assertFails(() -> Muster.join(options(0, 2).build()), Reason.INTERRUPTED, 0);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }
}
