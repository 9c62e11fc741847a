package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.muster.collective.CommunicationException.Reason;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import dev.muster.topology.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Forming groups, and choosing their backends. */
class GroupTest {
    private static final TestBackend UNSUITED_ON_RANK_1 = new TestBackend("picky", false, group -> {
        if (group.rank() == 1) {
            throw new UnavailableException("writes to a peer vanish");
        }
        return group.open("cpu");
    });

    private static int sum(Communicator group, int value) {
        int[] values = {value};
        group.allReduce(Buffer.wrap(values), ReduceOp.SUM);
        return values[0];
    }

    private static Simulation with(int size, JoinOptions.Builder options) {
        return Simulation.of(size).with(options.build());
    }

    @Test
    void aGroupIsFormedByItsMembersAloneAndOnlyOnce() {
        Simulation.of(4).run(rank -> {
            if (rank.worldRank() % 2 == 1) {
                Communicator odd = rank.group("odd", List.of(3, 1));
                assertThat(odd.rank()).isEqualTo(rank.worldRank() == 3 ? 0 : 1);
                assertThat(sum(odd, rank.worldRank())).isEqualTo(4);
                assertThat(rank.group("odd", List.of(3, 1))).isSameAs(odd);
            }
        });
    }

    @Test
    void withoutAPlanEveryLayerIsTensorParallelOverTheWorld() {
        Simulation.of(3).run(rank -> {
            assertThat(rank.plan()).isEmpty();
            for (Axis axis : List.of(Axis.ATTENTION_TP, Axis.DENSE_TP, Axis.MOE_TP)) {
                assertThat(sum(rank.group(axis), rank.worldRank() + 1)).isEqualTo(6);
            }
            assertThat(rank.group(Axis.ATTENTION_DP).members()).containsExactly(rank.worldRank());
        });
    }

    @Test
    void thePlanGivesEachRankItsGpu() {
        Plan plan = Plan.builder()
                .mapping(cluster -> cluster.worldSize(2).baseGpuId(4).gpuIdStep(2))
                .build();
        assertThat(Muster.simulate(plan, Rank::gpuId)).containsExactly(4, 6);
    }

    @Test
    void aPipelineHasNoAxes() {
        Plan plan = Plan.builder()
                .stage(Stage.builder("talk").process("talk").build())
                .build();
        try (Rank rank = Muster.join(plan)) {
            assertThatIllegalStateException()
                    .isThrownBy(() -> rank.group(Axis.DENSE_TP))
                    .withMessageContaining("stageGroup");
        }
    }

    @Test
    void aMissingBackendMayHaveBeenLostInShading() {
        assertThatExceptionOfType(UnavailableException.class)
                .isThrownBy(
                        () -> Muster.join(JoinOptions.builder().backend("lost").build()))
                .withMessageContainingAll("no backend 'lost'", "ServicesResourceTransformer");
    }

    @Test
    void badMemberListsAreRefused() {
        Simulation.of(2).run(rank -> {
            int self = rank.worldRank();
            for (List<Integer> members : List.of(List.of(self, 2), List.of(self, self), List.of(1 - self))) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> rank.group("bad", members))
                        .withMessageContaining(members.toString());
            }
        });
    }

    @Test
    void twoNamesGiveCommunicatorsThatTwoThreadsUseAtOnce() {
        Simulation.of(2).run(rank -> {
            FutureTask<Void> decode = new FutureTask<>(() -> sumMany(rank, "decode", 1), null);
            Thread.ofVirtual().start(decode);
            sumMany(rank, "prefill", -1);
            decode.get();
        });
    }

    private static void sumMany(Rank rank, String name, int sign) {
        Communicator group = rank.group(name, List.of(0, 1));
        for (int i = 0; i < 500; i++) {
            assertThat(sum(group, sign * i)).isEqualTo(2 * sign * i);
        }
    }

    @Test
    void generationsOfAGroupNeverMixThoughOneRankLags() {
        Simulation.of(3).run(rank -> {
            for (int round = 0; round < 100; round++) {
                try (Communicator world = rank.world()) {
                    assertThat(sum(world, round)).isEqualTo(3 * round);
                    Thread.sleep(rank.worldRank() == round % 3 ? 2 : 0);
                }
            }
        });
    }

    @Test
    void aMemberThatClosedInsteadIsNamedAtOnce() {
        Simulation.of(2).run(rank -> {
            if (rank.worldRank() == 0) {
                assertFails(rank::world, Reason.PEER_CLOSED, 1);
            }
        });
    }

    @Test
    void aMemberThatNeverAsksIsNamedAtTheDeadline() {
        CountDownLatch over = new CountDownLatch(1);
        with(2, JoinOptions.builder().timeout(Duration.ofSeconds(3))).run(rank -> {
            if (rank.worldRank() == 0) {
                assertFails(rank::world, Reason.TIMEOUT, 1);
                over.countDown();
            }
            over.await();
        });
    }

    @Test
    void aMemberThatComesAfterAnotherGaveUpLearnsWhyAndBothCanTryAgain() {
        CountDownLatch gaveUp = new CountDownLatch(1);
        with(2, JoinOptions.builder().timeout(Duration.ofSeconds(15))).run(rank -> {
            if (rank.worldRank() == 0) {
                Thread.currentThread().interrupt();
            } else {
                gaveUp.await();
            }
            assertFails(rank::world, Reason.INTERRUPTED, 0);
            assertThat(Thread.interrupted()).isEqualTo(rank.worldRank() == 0);
            gaveUp.countDown();
            assertThat(sum(rank.world(), 1)).isEqualTo(2);
        });
    }

    @Test
    void whatOneBackendThrowsWhileOpeningReachesEveryMember() {
        TestBackend broken = new TestBackend("broken", false, group -> {
            if (group.rank() == 1) {
                throw new IllegalStateException("out of handles");
            }
            return group.open("cpu");
        });
        with(3, JoinOptions.builder().provider(broken))
                .run(rank -> assertFails(rank::world, Reason.BACKEND, 1).hasMessageContaining("out of handles"));
    }

    @Test
    void allMembersFallBackTogether() {
        assertThat(with(3, JoinOptions.builder().provider(UNSUITED_ON_RANK_1))
                        .call(rank -> rank.world().backend() + sum(rank.world(), 1)))
                .containsOnly("cpu3");
    }

    @Test
    void aBackendAskedForByNameIsNeverSwapped() {
        with(3, JoinOptions.builder().backend(UNSUITED_ON_RANK_1))
                .run(rank -> assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(rank::world)
                        .withMessageContaining("picky: on rank 1, writes to a peer vanish"));
        assertThatExceptionOfType(UnavailableException.class)
                .isThrownBy(
                        () -> Muster.join(JoinOptions.builder().backend("gloo").build()))
                .withMessageContainingAll("'gloo'", "cpu");
    }

    @Test
    void theBestBackendThatAllHaveIsChosenButAWrapperOnlyByName() {
        TestBackend best = new TestBackend("best", false, group -> group.open("cpu"));
        TestBackend wrapper = new TestBackend("wrapper", true, best.opener());
        Simulation.Task<String> backend = rank -> rank.world().backend();
        assertThat(with(2, JoinOptions.builder().provider(best)).call(backend)).containsOnly("best");
        assertThat(with(2, JoinOptions.builder().provider(wrapper)).call(backend))
                .containsOnly("cpu");
        assertThat(with(2, JoinOptions.builder().backend(wrapper)).call(backend))
                .containsOnly("wrapper");
        assertThat(Simulation.of(2)
                        .with(rank ->
                                rank == 0 ? JoinOptions.builder().provider(best).build() : JoinOptions.defaults())
                        .call(backend))
                .containsOnly("cpu");
    }

    @Test
    void membersThatAskForDifferentBackendsAreTold() {
        Simulation.of(2)
                .with(rank -> rank == 0 ? JoinOptions.builder().backend("cpu").build() : JoinOptions.defaults())
                .run(rank -> assertFails(rank::world, Reason.MISMATCH, 1).hasMessageContaining("asks for 'cpu'"));
    }

    @Test
    void sharedMemoryIsProvedRatherThanAssumed(@TempDir Path root) throws IOException {
        List<Path> own = List.of(Files.createDirectory(root.resolve("a")), Files.createDirectory(root.resolve("b")));
        Simulation.of(2)
                .with(rank -> JoinOptions.builder()
                        .backend("cpu")
                        .set(Setting.SHARED_MEMORY_DIRECTORY, own.get(rank))
                        .build())
                .run(rank -> assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(rank::world)
                        .withMessageContaining("the memory of rank 0 cannot be reached"));
        own.forEach(directory -> assertThat(directory).isEmptyDirectory());
    }

    @Test
    void aKindOfMemoryThatNothingSuppliesIsRefusedWithTheRemedy() {
        assumeFalse(Files.exists(Path.of("/proc/driver/nvidia")), "this machine has an NVIDIA driver");
        Simulation.of(2).run(rank -> {
            assertThatExceptionOfType(UnavailableException.class)
                    .isThrownBy(() -> rank.world(MemoryKind.CUDA))
                    .withMessageContaining("CUDA memory");
            assertThat(sum(rank.world(), 1)).isEqualTo(2);
        });
    }

    @Test
    void closingTheRankClosesItsGroups() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            rank.close();
            assertThatIllegalStateException().isThrownBy(world::barrier).withMessageContaining("closed");
            assertThatIllegalStateException().isThrownBy(rank::world).withMessageContaining("closed");
        });
    }

    @Test
    void aSimulationReportsTheFirstCauseAndEndsTheOtherRanks() {
        IOException cause = new IOException("no weights");
        assertThatExceptionOfType(RankFailedException.class)
                .isThrownBy(() -> Simulation.of(3).run(rank -> {
                    Communicator world = rank.world();
                    switch (rank.worldRank()) {
                        case 0 -> world.barrier();
                        case 1 -> new CountDownLatch(1).await();
                        default -> throw cause;
                    }
                }))
                .satisfies(failure -> assertThat(failure.worldRank()).isEqualTo(2))
                .withCause(cause);
    }
}
