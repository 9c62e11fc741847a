package dev.muster.cpu.internal.collective;

import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.collective.StepBarrier.Cost;
import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Setting;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the backend to the table of steps and bytes in {@code docs/algorithms.md}, which no two cores could time. */
class CostTest {
    private static final long KIB = 1024;
    private static final long MIB = KIB * KIB;

    private final Counted backend = new Counted(new CpuProvider(), new ConcurrentHashMap<>());

    private record Counted(CpuProvider cpu, Map<Integer, CpuCollective> opened) implements CollectiveProvider {
        @Override
        public String name() {
            return "counted";
        }

        @Override
        public MemoryKind kind() {
            return cpu.kind();
        }

        @Override
        public Capabilities capabilities() {
            return cpu.capabilities();
        }

        @Override
        public Collective open(GroupContext group) {
            CpuCollective collective = (CpuCollective) cpu.open(group);
            opened.put(group.rank(), collective);
            return collective;
        }
    }

    private void assertCost(Communicator group, long steps, long bytesFromEachPeer, Runnable call) {
        CpuCollective collective = backend.opened().get(group.rank());
        Cost before = collective.cost();
        call.run();
        Cost after = collective.cost();
        long peers = group.size() - 1L;
        assertThat(new Cost(after.steps() - before.steps(), after.bytes() - before.bytes()))
                .isEqualTo(new Cost(steps, bytesFromEachPeer * peers));
    }

    private Simulation world(int size) {
        return Simulation.of(size).with(JoinOptions.builder().backend(backend).build());
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 8, 16, 32, 64})
    void eachRankReadsWhatTheTableSays(int n) {
        // So many threads stage instead of mapping, here in a single round, and save the closing step.
        int end = n == 64 ? 0 : 1;
        world(n).run(rank -> {
            Communicator group = rank.world();
            long large = n == 64 ? 16 * KIB : 256 * KIB;
            long block = large / n;
            Buffer in = rank.allocate(FP32, large / 4);
            Buffer out = rank.allocate(FP32, large / 4);

            assertCost(group, 1, 0, group::barrier);
            assertCost(group, 1, 4 * KIB, () -> group.allReduce(in, 0, out, 0, KIB, SUM));
            assertCost(group, 1, 64, () -> group.allToAll(in, 0, out, 0, 16));
            assertCost(group, 1, 64, () -> group.allGather(in, 0, out, 0, 16));
            if (n == 4) {
                assertCost(group, 2, 5 * KIB, () -> group.allReduce(in, 0, out, 0, 5 * KIB / 4, SUM));
            }
            assertCost(group, 2 + end, 2 * block, () -> group.allReduce(in, out, SUM));
            assertCost(group, 1 + end, block, () -> group.reduceScatter(in, 0, out, 0, block / 4, SUM));
            assertCost(group, 1 + end, block, () -> group.allGather(in, 0, out, 0, block / 4));
            assertCost(group, 1 + end, block, () -> group.allToAll(in, out));
        });
    }

    @Test
    void aPairStagesUpToFourMebibytesAndMapsMore() {
        world(2).run(rank -> {
            Communicator group = rank.world();
            Buffer in = rank.allocate(FP32, 2 * MIB);
            Buffer out = rank.allocate(FP32, 2 * MIB);

            assertCost(group, 1, 0, group::barrier);
            assertCost(group, 1, 32 * KIB, () -> group.allReduce(in, 0, out, 0, 8 * KIB, SUM));
            assertCost(group, 32, 4 * MIB, () -> group.allReduce(in, 0, out, 0, MIB, SUM));
            assertCost(group, 16, 2 * MIB, () -> group.reduceScatter(in, 0, out, 0, MIB / 2, SUM));
            assertCost(group, 16, 2 * MIB, () -> group.allGather(in, 0, out, 0, MIB / 2));
            assertCost(group, 16, 2 * MIB, () -> group.allToAll(in, 0, out, 0, MIB / 2));
            assertCost(group, 2 * 16 + 1, 8 * MIB, () -> group.allReduce(in, out, SUM));
            assertCost(group, 4 * 16, 8 * MIB, () -> group.allReduce(in, SUM));
            assertCost(group, 2, 4 * MIB, () -> group.allToAll(in, out));
            assertCost(group, 2, 4 * MIB, () -> group.allGather(in, 0, out, 0, MIB));
        });
    }

    @Test
    void aPairMapsWhatTheLanesOfEitherMemberCanSplit(@TempDir Path rendezvous) {
        IntFunction<CompletableFuture<Void>> start = member -> CompletableFuture.runAsync(
                () -> {
                    JoinOptions options = JoinOptions.builder()
                            .worldRank(member, 2)
                            .rendezvous(rendezvous)
                            .backend(backend)
                            .set(Setting.LANE_THREADS, member)
                            .build();
                    try (Rank rank = Muster.join(options)) {
                        Communicator group = rank.world();
                        Buffer buffer = rank.allocate(FP32, 128 * KIB);
                        assertCost(group, 2, 128 * KIB, () -> group.allReduce(buffer, 0, buffer, 0, 32 * KIB, SUM));
                        assertCost(group, 3, 512 * KIB, () -> group.allReduce(buffer, SUM));
                    }
                },
                task -> Thread.ofPlatform().start(task));
        CompletableFuture.allOf(start.apply(0), start.apply(1)).join();
    }

    @Test
    void aLongAllReduceTakesTwoStepsForEachChunk() {
        world(4).run(rank -> {
            Buffer buffer = rank.allocate(FP32, 3 << 20);
            assertCost(rank.world(), 2 * 12 + 1, 6 << 20, () -> rank.world().allReduce(buffer, buffer, SUM));
        });
    }

    @Test
    void manyThreadsDoNotEachMapEveryOthersBuffer() {
        Path maps = Path.of("/proc/self/maps");
        assumeTrue(Files.exists(maps), "needs Linux");
        world(64).run(rank -> {
            Buffer buffer = rank.allocate(FP32, 16 * KIB);
            rank.world().allReduce(buffer, buffer, SUM);
            if (rank.worldRank() == 0) {
                assertThat(Files.readAllLines(maps))
                        .filteredOn(line -> line.contains("muster-rank-"))
                        .hasSizeBetween(64, 4 * 64);
            }
            rank.world().barrier();
        });
    }
}
