package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Partitions;
import dev.muster.Plan;
import dev.muster.Simulation;
import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.partition.Division;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.Gpu;
import dev.muster.provider.UnavailableException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Partitions of whichever GPU is there, if it has 48 SMs or more. {@link GpuSuite} runs these, on any driver. */
class GreenContextCases {
    private final Gpu gpu = EngineCuda.firstGpu();

    static Plan plan(Gpu gpu, int ranks, Division... divisions) {
        return Plan.builder()
                .worldSize(ranks)
                .gpu(gpu)
                .partitions(
                        request -> request.divisionCount(divisions.length + 2).manualDivisions(List.of(divisions)))
                .build();
    }

    /** All of the GPU, in numbers that the driver has to round; and a part of it, which needs a split of a split. */
    private Plan plan(int ranks) {
        int half = gpu.smCount() / 2 | 1;
        return plan(gpu, ranks, new Division(half, gpu.smCount() - half, 1), new Division(17, 16, 2));
    }

    @Test
    void eachSideRunsOnAsManySmsAsItWasGrantedAndOnNoneOfTheOthers() {
        Simulation.of(plan(1)).run(rank -> {
            List<DivisionStreams> all = rank.partitions(CUDA).divisions();
            int blocks = 8 * gpu.smCount();
            try (EngineCuda _ = new EngineCuda(rank);
                    SmSurvey survey = new SmSurvey(rank.device(CUDA))) {
                assertThat(survey.smsOf(all.getFirst().prefill(), blocks)).hasSize(gpu.smCount());
                for (DivisionStreams division : all.subList(1, all.size() - 1)) {
                    Set<Integer> prefill = survey.smsOf(division.prefill(), blocks);
                    Set<Integer> decode = survey.smsOf(division.decode(), blocks);
                    System.out.printf(
                            "granted %d and %d SMs; prefill ran on %s, decode on %s%n",
                            division.prefillSms(), division.decodeSms(), prefill, decode);
                    assertThat(prefill).hasSize(division.prefillSms()).doesNotContainAnyElementsOf(decode);
                    assertThat(decode).hasSize(division.decodeSms());
                }
            }
        });
    }

    @Test
    void cudaIpcRunsOnThem() {
        collectivesFollowASwitch(JoinOptions.builder().backend("cuda-ipc"));
    }

    @Test
    void membersOfOneCallMayHaveDifferentNumbersOfSms() {
        CyclicBarrier together = new CyclicBarrier(2);
        Simulation.of(plan(2)).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            int self = rank.worldRank();
            DeviceStream stream = self == 0
                    ? rank.partitions(CUDA).switchTo(2).decode()
                    : floats.device().newStream();
            List<Buffer> parts = List.of(floats.allocate(150_000, i -> i), floats.allocate(150_000, _ -> 0));
            together.await();

            group.on(stream).allReduce(parts.getFirst(), SUM);
            if (self == 0) {
                group.on(stream)
                        .exchange(new Batch().receive(parts.getLast(), 1).send(parts.getFirst(), 1));
            } else {
                group.on(stream).receive(parts.getLast(), 0);
                group.on(stream).send(parts.getLast(), 0);
            }
            group.synchronize();

            parts.forEach(part -> floats.expect(part, i -> 2 * i));
        });
    }

    /** Each division doubles both buffers, and each side takes the one that the other side had before the switch. */
    private void collectivesFollowASwitch(JoinOptions.Builder options) {
        CyclicBarrier together = new CyclicBarrier(2);
        Simulation.of(plan(2)).with(options.build()).run(rank -> {
            Floats floats = new Floats(rank);
            Partitions partitions = rank.partitions(CUDA);
            Communicator prefill = rank.group("prefill", List.of(0, 1), CUDA);
            Communicator decode = rank.group("decode", List.of(0, 1), CUDA);
            List<Buffer> buffers = List.of(floats.allocate(50_000, i -> i), floats.allocate(50_000, i -> -i));
            together.await();
            for (int index = 0; index < 4; index++) {
                DivisionStreams division = partitions.switchTo(index);
                Buffer first = buffers.get(index % 2);
                Buffer second = buffers.get(1 - index % 2);
                prefill.on(division.prefill()).allReduce(first, first, SUM);
                decode.on(division.decode()).allReduce(second, second, SUM);
            }
            prefill.synchronize();
            decode.synchronize();
            floats.expect(buffers.getFirst(), i -> 16 * i);
            floats.expect(buffers.getLast(), i -> -16 * i);
        });
    }

    @Test
    void aLocalReductionRunsOnThemAndClosingWaitsForIt() {
        float[] sums = new float[300_000];
        Simulation.of(plan(1)).run(rank -> {
            Buffer runs = new Floats(rank).allocate(2 * sums.length, _ -> 21);
            DeviceStream decode = rank.partitions(CUDA).switchTo(2).decode();
            decode.reduce(runs, 0, 2, runs, 0, sums.length, SUM);
            decode.copy(runs, 0, Buffer.wrap(sums), 0, sums.length);
        });
        assertThat(sums).containsOnly(42);
    }

    @Test
    void roundingThatLeavesDecodeNothingIsRefused() {
        Simulation.of(plan(gpu, 1, new Division(gpu.smCount() - 1, 1, 1)))
                .run(rank -> assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(() -> rank.partitions(CUDA))
                        .withMessageContaining("leaves decode none of " + gpu.smCount()));
    }

    /** Needs an NCCL that starts two ranks here. */
    static class OnNccl {
        @Test
        void ncclRunsOnThem() {
            new GreenContextCases()
                    .collectivesFollowASwitch(
                            JoinOptions.builder().backend("nccl").provider(new PreferredDevice()));
        }
    }

    /** Needs the stand-in, whose rounding is known. */
    static class Rounding {
        private final Gpu gpu = new GreenContextCases().gpu;

        @ParameterizedTest
        @CsvSource({"1, 1", "55, 53", "60, 20", "100, 4", "97, 9"})
        void theCountsAreThoseThatTheHostSimulates(int prefill, int decode) {
            Simulation.of(plan(gpu, 1, new Division(prefill, decode, 1))).run(rank -> {
                DivisionStreams real = rank.partitions(CUDA).divisions().get(1);
                DivisionStreams simulated = rank.partitions().divisions().get(1);
                System.out.printf("%d and %d become %d and %d%n", prefill, decode, real.prefillSms(), real.decodeSms());

                assertThat(List.of(real.prefillSms(), real.decodeSms()))
                        .containsExactly(simulated.prefillSms(), simulated.decodeSms());
            });
        }
    }

    /** Needs the stand-in, with a GPU whose layout allows few splits. */
    static class FewSplits {
        @Test
        void anAlignedCountThatIsRefusedIsNotBlamedOnRounding() {
            Simulation.of(plan(Gpu.of(48, 12, 0), 1, new Division(24, 24, 1)))
                    .run(rank -> assertThatExceptionOfType(UnavailableException.class)
                            .isThrownBy(() -> rank.partitions(CUDA))
                            .withMessageContainingAll("will not split 24 SMs", "one of [16, 32]"));
        }
    }

    /** Needs a driver without green contexts. */
    static class Unsupported {
        @Test
        void onlyPartitionsAreUnavailable() {
            Plan plan = plan(Gpu.named("h100").orElseThrow(), 2, new Division(104, 28, 1));
            Simulation.of(plan).run(rank -> {
                System.out.println(assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(() -> rank.partitions(CUDA))
                        .actual());
                Floats floats = new Floats(rank);
                Buffer values = floats.allocate(10, i -> i);
                rank.world(CUDA).allReduce(values, values, SUM);
                floats.expect(values, i -> 2 * i);
            });
        }
    }
}
