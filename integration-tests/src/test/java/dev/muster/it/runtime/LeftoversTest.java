package dev.muster.it.runtime;

import static dev.muster.memory.DataType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is over and done with does not pile up. */
class LeftoversTest {
    @TempDir
    Path directory;

    private JoinOptions.Builder rankZeroOf(int worldSize) {
        return JoinOptions.builder().worldRank(0, worldSize);
    }

    @Test
    void aRankLetsGoOfAClosedCommunicator() {
        try (Rank rank = Muster.join(rankZeroOf(1).build())) {
            WeakReference<Communicator> closed = formAndClose(rank);

            System.gc();

            assertThat(closed.get()).isNull();
        }
    }

    private static WeakReference<Communicator> formAndClose(Rank rank) {
        try (Communicator group = rank.group("passing", List.of(0))) {
            return new WeakReference<>(group);
        }
    }

    @Test
    void theDirectoriesOfRanksKilledWhileStartingOrClosingAreRemoved() throws IOException {
        Files.createDirectory(directory.resolve("muster-rank-0.0.0-1"));
        Files.createFile(
                Files.createDirectory(directory.resolve("muster-rank-0.0.0-2")).resolve("starting"));

        try (Rank rank = Muster.join(
                rankZeroOf(1).set(Setting.SHARED_MEMORY_DIRECTORY, directory).build())) {
            rank.allocate(UINT8, 1).close();
        }

        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void aJoinDiscardsAllThatFailedJoinsLeftInTheStore() throws IOException {
        JoinOptions alone = rankZeroOf(2)
                .rendezvous(directory)
                .timeout(Duration.ofMillis(1))
                .build();
        for (int attempt = 0; attempt < 3; attempt++) {
            assertThatExceptionOfType(CommunicationException.class).isThrownBy(() -> Muster.join(alone));
        }

        CompletableFuture<Void> second = CompletableFuture.runAsync(
                () -> joinAndClose(1), task -> Thread.ofPlatform().start(task));
        joinAndClose(0);
        second.join();

        try (Stream<Path> keys = Files.walk(directory)) {
            assertThat(keys.filter(key -> key.endsWith("verdict"))).hasSize(1);
        }
    }

    private void joinAndClose(int rank) {
        Muster.join(JoinOptions.builder()
                        .worldRank(rank, 2)
                        .rendezvous(directory)
                        .build())
                .close();
    }

    @ParameterizedTest
    @CsvSource({"cpu, 2, 8", "cpu, 2, 4096", "cpu, 2, 1048576", "cpu, 3, 1048576", "tcp, 3, 8", "tcp, 2, 1048576"})
    void aGroupLetsGoOfAnArrayByItsNextCall(String backend, int ranks, int count) {
        Simulation.of(ranks)
                .with(JoinOptions.builder().backend(backend).build())
                .run(rank -> {
                    WeakReference<float[]> array = reduce(rank.world(), new float[count]);
                    rank.world().barrier();

                    System.gc();

                    assertThat(array.get() == null).as("collected").isTrue();
                });
    }

    private static WeakReference<float[]> reduce(Communicator group, float[] array) {
        group.allReduce(Buffer.wrap(array), Buffer.wrap(array), ReduceOp.SUM);
        return new WeakReference<>(array);
    }
}
