package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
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
import java.util.SplittableRandom;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.Test;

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
            try (Engine engine = new Engine(rank)) {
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
            try (Engine engine = new Engine(rank)) {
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
            Device device = rank.device(CUDA);
            byte[] noise = new byte[4000];
            new SplittableRandom(rank.worldRank()).nextBytes(noise);
            // No element of any width is then a NaN or an infinity, whose products would be NaNs.
            IntStream.range(0, noise.length / 2).forEach(i -> noise[2 * i + 1] &= (byte) 0xBF);
            for (DataType type : DataType.values()) {
                Buffer source = Buffer.wrap(MemorySegment.ofArray(noise), type);
                Buffer onGpu = device.allocate(type, source.count());
                for (ReduceOp op : ReduceOp.values()) {
                    byte[] expected = new byte[noise.length];
                    byte[] found = new byte[noise.length];
                    rank.world().allReduce(source, Buffer.wrap(MemorySegment.ofArray(expected), type), op);
                    device.copy(source, onGpu);
                    rank.world(CUDA).allReduce(onGpu, onGpu, op);
                    device.copy(onGpu, Buffer.wrap(MemorySegment.ofArray(found), type));
                    assertThat(found).as("%s of %s", op, type).isEqualTo(expected);
                }
            }
        });
    }
}
