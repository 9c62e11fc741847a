package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.partition.Division;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.PartitionPlan;
import dev.muster.partition.PartitionedStreams;
import dev.muster.partition.PartitionedStreamsProvider;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionsTest {
    private static final Plan PLAN = plan("h100", new Division(104, 28, 1), new Division(64, 68, 8));

    @ParameterizedTest(name = "{0}: {1} and {2} SMs become {3} and {4}")
    @CsvSource({
        "h100, 104, 28, 104, 28",
        "h100, 100, 32, 104, 28",
        "h100, 60, 20, 64, 24",
        "h100, 1, 1, 8, 8",
        "h100, 121, 4, 128, 4",
        "a100, 1, 1, 4, 2",
        "a100, 55, 53, 56, 52",
        "p100, 33, 7, 33, 7",
    })
    void grantedCountsAreReported(String gpu, int prefill, int decode, int grantedPrefill, int grantedDecode) {
        Simulation.of(plan(gpu, new Division(prefill, decode, 1))).run(rank -> {
            int all = rank.partitions().plan().gpu().smCount();

            assertThat(rank.partitions().divisions())
                    .map(division -> List.of(division.prefillSms(), division.decodeSms()))
                    .containsExactly(List.of(all, 0), List.of(grantedPrefill, grantedDecode), List.of(0, all));
        });
    }

    @Test
    void roundingThatLeavesDecodeNothingIsRefused() {
        Simulation.of(plan("h100", new Division(130, 2, 1)))
                .run(rank -> assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(rank::partitions)
                        .withMessageContaining("up to 136")
                        .withMessageContaining("at most 128"));
    }

    @Test
    void theRankKeepsAndClosesTheStreams() {
        List<DeviceStream> streams = Simulation.of(PLAN)
                .call(rank -> {
                    assertThat(rank.partitions()).isSameAs(rank.partitions());
                    assertThat(rank.partitions().current())
                            .isSameAs(rank.partitions().divisions().getFirst());
                    return rank.partitions().divisions().stream()
                            .flatMap(division -> Stream.of(division.prefill(), division.decode()))
                            .toList();
                })
                .getFirst();

        assertThat(streams).hasSize(8).doesNotHaveDuplicates();
        streams.forEach(stream -> assertThatIllegalStateException().isThrownBy(() -> stream.enqueue(() -> {})));
    }

    @Test
    void prefillAndDecodeRunAtOnce() {
        Simulation.of(PLAN).run(rank -> {
            DivisionStreams division = rank.partitions().switchTo(1);
            Semaphore decoded = new Semaphore(0);
            division.prefill().enqueue(decoded::acquireUninterruptibly);
            assertThat(division.prefill().isIdle()).isFalse();

            division.decode().enqueue(decoded::release);
            rank.partitions().synchronize();

            assertThat(division.prefill().isIdle()).isTrue();
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSwitchDoesNotWaitButNewWorkDoes(boolean prefillIsBusy) {
        Simulation.of(PLAN).run(rank -> {
            Partitions partitions = rank.partitions();
            List<String> order = new CopyOnWriteArrayList<>();
            Semaphore gate = new Semaphore(0);
            DivisionStreams old = partitions.switchTo(1);
            (prefillIsBusy ? old.prefill() : old.decode()).enqueue(() -> {
                gate.acquireUninterruptibly();
                order.add("old");
            });

            partitions.switchTo(3);
            DivisionStreams next = partitions.switchTo(2);
            next.prefill().enqueue(() -> order.add("new"));
            next.decode().enqueue(() -> order.add("new"));
            // Gives streams that are not held back the chance to show it.
            Thread.sleep(50);
            gate.release();
            partitions.synchronize();

            assertThat(order).containsExactly("old", "new", "new");
            assertThat(partitions.currentIndex()).isEqualTo(2);
        });
    }

    @Test
    void aFailureBeforeASwitchStopsCollectivesAfterIt() {
        Simulation.of(PLAN).run(rank -> {
            Partitions partitions = rank.partitions();
            Communicator world = rank.world();
            Buffer output = Buffer.wrap(new float[1]);
            partitions.current().prefill().enqueue(() -> {
                throw new ArithmeticException("a kernel failed");
            });

            world.on(partitions.switchTo(1).decode()).allReduce(output, output, ReduceOp.SUM);

            assertThatExceptionOfType(CommunicationException.class)
                    .isThrownBy(world::synchronize)
                    .withMessageContaining("a kernel failed");
            assertThatExceptionOfType(ArithmeticException.class).isThrownBy(partitions::synchronize);
            partitions.synchronize();
        });
    }

    @Test
    void misuseIsRefused() {
        Simulation.of(PLAN).run(rank -> {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rank.partitions().switchTo(4))
                    .withMessageContaining("0 to 3");
            assertThat(rank.partitions().currentIndex()).isZero();
        });
        Simulation.of(1)
                .run(rank -> assertThatIllegalStateException()
                        .isThrownBy(rank::partitions)
                        .withMessageContaining("pdmux"));
    }

    @Test
    void aDriverWithoutPartitionsCostsOnlyThose() {
        Simulation.of(PLAN)
                .with(cuda(Availability.unavailable("the driver is 12.2", "install 12.4"), 132))
                .run(rank -> {
                    assertThatExceptionOfType(UnavailableException.class)
                            .isThrownBy(() -> rank.partitions(MemoryKind.CUDA))
                            .withMessageContaining("install 12.4");
                    rank.world(MemoryKind.CUDA).barrier();
                });
    }

    @Test
    void anotherGpuThanThePlannedOneIsRefused() {
        Simulation.of(PLAN)
                .with(cuda(Availability.available(), 114))
                .run(rank -> assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(() -> rank.partitions(MemoryKind.CUDA))
                        .withMessageContaining("has 114 SMs"));
    }

    @Test
    void theProviderIsChosenByKindOfMemory() {
        Simulation.of(PLAN).with(cuda(Availability.available(), 132)).run(rank -> {
            assertThat(rank.partitions(MemoryKind.CUDA).divisions())
                    .allMatch(division -> division.decode().kind() == MemoryKind.CUDA);
            assertThat(rank.partitions().divisions())
                    .allMatch(division -> division.decode().kind() == MemoryKind.HOST);
        });
    }

    private static JoinOptions cuda(Availability availability, int smCount) {
        return StandInGpus.options().toBuilder()
                .provider(new Driver(availability, device -> new ExactGpu(device, smCount)))
                .build();
    }

    private record Driver(Availability availability, Function<Device, PartitionedStreams> opener)
            implements PartitionedStreamsProvider {
        @Override
        public String name() {
            return "test";
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.CUDA;
        }

        @Override
        public Availability probe(Settings settings) {
            return availability;
        }

        @Override
        public PartitionedStreams open(RankContext rank, Device device, PartitionPlan plan) {
            return opener.apply(device);
        }
    }

    private record ExactGpu(Device device, int smCount) implements PartitionedStreams {
        @Override
        public DivisionStreams split(int prefillSms, int decodeSms) {
            return new DivisionStreams(device.newStream(), prefillSms, device.newStream(), decodeSms);
        }

        @Override
        public void close() {}
    }

    private static Plan plan(String gpu, Division... rows) {
        return Plan.builder()
                .gpu(gpu)
                .partitions(request -> request.divisionCount(rows.length + 2).manualDivisions(List.of(rows)))
                .build();
    }
}
