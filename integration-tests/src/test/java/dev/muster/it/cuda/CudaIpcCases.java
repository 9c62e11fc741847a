package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The cases of {@code cuda-ipc}. {@link GpuSuite} runs them, on any driver. */
class CudaIpcCases extends GpuCases {
    @Override
    JoinOptions.Builder options() {
        return JoinOptions.builder().backend("cuda-ipc");
    }

    @Test
    void anAbortReachesAKernelThatTheEngineAwaitsInTheDriver() {
        CyclicBarrier together = new CyclicBarrier(2);
        world(2).run(rank -> {
            Communicator group = rank.world(CUDA);
            try (EngineCuda engine = new EngineCuda(rank)) {
                if (rank.worldRank() == 0) {
                    group.on(engine.stream()).barrier();
                    together.await();
                    engine.synchronize();
                    assertThatExceptionOfType(CommunicationException.class)
                            .isThrownBy(group::check)
                            .satisfies(e -> assertThat(e.ranks()).containsExactly(1));
                } else {
                    together.await();
                    group.abort();
                }
                together.await();
            }
        });
    }

    @Test
    void aKernelEndsAtTheDeadlineAndNamesTheAbsentRank() {
        CyclicBarrier together = new CyclicBarrier(2);
        JoinOptions hasty = options().timeout(Duration.ofSeconds(3)).build();
        Simulation.of(2).with(hasty).run(rank -> {
            try (EngineCuda engine = new EngineCuda(rank)) {
                together.await();
                Communicator group = rank.world(CUDA);
                if (rank.worldRank() == 0) {
                    group.on(engine.stream()).barrier();
                    engine.synchronize();
                    CommunicationException failure = assertThatExceptionOfType(CommunicationException.class)
                            .isThrownBy(group::check)
                            .actual();
                    assertThat(failure.reason()).isEqualTo(Reason.TIMEOUT);
                    assertThat(failure.ranks()).containsExactly(1);
                }
                together.await();
            }
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"SUM", "MAX"})
    void twoGroupsProgressThoughTheRanksLaunchThemInOppositeOrders(ReduceOp op) {
        CyclicBarrier together = new CyclicBarrier(2);
        world(2).run(rank -> {
            Floats floats = new Floats(rank);
            List<Communicator> groups = List.of(rank.world(CUDA), rank.group("twin", List.of(0, 1), CUDA));
            List<Buffer> values = List.of(floats.allocate(LARGE, i -> i), floats.allocate(LARGE, i -> i));
            for (int index : List.of(rank.worldRank(), 1 - rank.worldRank())) {
                together.await();
                groups.get(index).on(floats.device().newStream()).allReduce(values.get(index), values.get(index), op);
                Thread.sleep(50);
            }
            groups.forEach(Communicator::synchronize);
            values.forEach(each -> floats.expect(each, i -> op == SUM ? 2 * i : i));
        });
    }

    @Test
    void anEngineMayTellJCudaToThrow() {
        world(2).run(rank -> {
            Floats floats = new Floats(rank);
            JCudaDriver.setExceptionsEnabled(true);
            try {
                Buffer values = floats.allocate(LARGE, i -> i);
                rank.world(CUDA).allReduce(values, values, SUM);
                floats.expect(values, i -> 2 * i);
            } finally {
                JCudaDriver.setExceptionsEnabled(false);
            }
        });
    }

    @Test
    void aLongBatchProgressesWhateverOrderThePeerTakesItIn() {
        world(2).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            Buffer values = floats.allocate(100, i -> rank.worldRank() == 0 ? i : 0);
            Buffer reply = floats.allocate(100, _ -> 0);
            if (rank.worldRank() == 0) {
                Batch batch = new Batch().receive(reply, 1);
                IntStream.range(0, 100).forEach(i -> batch.send(values, i, 1, 1));
                group.exchange(batch);
                floats.expect(reply, i -> i);
            } else {
                IntStream.range(0, 100).forEach(i -> group.receive(values.slice(i, 1), 0));
                group.send(values, 0);
            }
        });
    }

    @Test
    void resultsHaveTheBitsOfTheCpuBackend() {
        world(3).run(rank -> {
            for (DataType type : DataType.values()) {
                for (ReduceOp op : ReduceOp.values()) {
                    compareWithCpu(rank, rank.allocate(CUDA, type, 4000 / type.bytes()), op);
                }
            }
        });
    }

    /** Each size takes another algorithm, and ends within a vector. */
    @ParameterizedTest
    @ValueSource(ints = {2, 4, 8})
    void soHaveTheSumsThatAreCompiledApart(int members) {
        Map<String, String> variables = new HashMap<>(System.getenv());
        variables.put("MUSTER_CUDA_PACKET_BYTES", "4096");
        variables.put("MUSTER_CUDA_ONE_SHOT_BYTES", "32768");
        variables.put("MUSTER_STAGING_BYTES", "8192");
        Simulation.of(members).with(options().environment(variables).build()).run(rank -> {
            Communicator group = rank.world(CUDA);
            for (DataType type : List.of(DataType.BF16, DataType.FP16, DataType.FP32)) {
                Buffer staged = rank.allocate(CUDA, type, 200_000);
                Buffer registered = rank.allocate(CUDA, type, 200_000);
                group.register(registered);
                for (int bytes : List.of(2004, 20_004, 200_004)) {
                    long count = bytes / type.bytes();
                    compareWithCpu(rank, staged.slice(0, count), SUM);
                    compareWithCpu(rank, registered.slice(0, count), SUM);
                    compareWithCpu(
                            rank, rank.worldRank() == 0 ? staged.slice(1, count) : registered.slice(0, count), SUM);
                }
            }
        });
    }

    /** Reduces noise from a source on the GPU, out of place and in place. */
    private static void compareWithCpu(Rank rank, Buffer source, ReduceOp op) {
        Device device = rank.device(CUDA);
        DataType type = source.type();
        byte[] noise = new byte[(int) source.byteSize()];
        byte[] expected = new byte[noise.length];
        new SplittableRandom(rank.worldRank()).nextBytes(noise);
        // No element of any width is then a NaN or an infinity, whose products would be NaNs.
        IntStream.range(0, noise.length / 2).forEach(i -> noise[2 * i + 1] &= (byte) 0xBF);
        Buffer onHost = Buffer.wrap(MemorySegment.ofArray(noise), type);
        device.copy(onHost, source);
        try (Buffer apart = device.allocate(type, source.count())) {
            // This also keeps every rank's allocation ahead of the kernels, which it might wait for on a shared GPU.
            rank.world().allReduce(onHost, Buffer.wrap(MemorySegment.ofArray(expected), type), op);
            for (Buffer destination : List.of(apart, source)) {
                byte[] found = new byte[noise.length];
                rank.world(CUDA).allReduce(source, destination, op);
                device.copy(destination, Buffer.wrap(MemorySegment.ofArray(found), type));
                assertThat(Arrays.mismatch(found, expected))
                        .as("the first wrong byte in the %s of %s", op, source)
                        .isEqualTo(-1);
            }
        }
    }
}
