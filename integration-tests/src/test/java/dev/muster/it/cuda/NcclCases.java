package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The cases of {@code nccl}. {@link GpuSuite} runs them, on any driver and any NCCL. */
class NcclCases extends GpuCases {
    @Override
    JoinOptions.Builder options() {
        return JoinOptions.builder().backend("nccl").provider(new PreferredDevice());
    }

    @Test
    void aKernelThatTheEngineAwaitsInTheDriverEndsAtTheDeadline() {
        CyclicBarrier together = new CyclicBarrier(2);
        JoinOptions hasty = options().timeout(Duration.ofSeconds(3)).build();
        Simulation.of(2).with(hasty).run(rank -> {
            try (EngineCuda engine = new EngineCuda(rank)) {
                together.await();
                Communicator group = rank.world(CUDA);
                group.barrier();
                if (rank.worldRank() == 0) {
                    group.on(engine.stream()).barrier();
                    engine.synchronize();
                    assertThat(failure(group::check).reason()).isEqualTo(Reason.TIMEOUT);
                }
                together.await();
            }
        });
    }

    /** Rules 18 to 20, which the testkit tries only on a group's first call. */
    @ParameterizedTest
    @EnumSource(names = {"TIMEOUT", "ABORTED", "INTERRUPTED"})
    void aConnectedCallEndsAndLeavesItsBuffersAlone(Reason reason) {
        CyclicBarrier together = new CyclicBarrier(2);
        JoinOptions.Builder options = reason == Reason.TIMEOUT ? options().timeout(Duration.ofSeconds(3)) : options();
        Simulation.of(2).with(options.build()).run(rank -> {
            Floats floats = new Floats(rank);
            Buffer values = floats.allocate(100, i -> i);
            Buffer sums = floats.allocate(100, _ -> -1);
            together.await();
            Communicator group = rank.world(CUDA);
            group.allReduce(values, values, SUM);
            together.await();
            if (rank.worldRank() == 0) {
                Executor soon = CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS);
                if (reason != Reason.TIMEOUT) {
                    soon.execute(reason == Reason.ABORTED ? group::abort : Thread.currentThread()::interrupt);
                }
                assertThat(failure(() -> group.allReduce(values, sums, SUM)).reason())
                        .isEqualTo(reason);
                assertThat(Thread.interrupted()).isEqualTo(reason == Reason.INTERRUPTED);
                assertThat(failure(group::barrier).reason()).isEqualTo(reason);
            }
            together.await();
            if (rank.worldRank() == 1) {
                // The late call may be refused, if NCCL has noticed the peer's abort.
                var _ = catchThrowable(
                        () -> group.on(floats.device().newStream()).allReduce(values, sums, SUM));
                group.abort();
            }
            together.await();
            if (rank.worldRank() == 0) {
                floats.expect(sums, _ -> -1);
            }
        });
    }

    @Test
    void aMisalignedReductionIsAnErrorAndNoFaultOfTheGpu() {
        world(2).run(rank -> {
            Floats floats = new Floats(rank);
            Buffer values = floats.allocate(8, i -> i);
            Buffer odd = Buffer.wrap(CUDA, values.address() + 1, DataType.FP32, 4);
            Communicator group = rank.world(CUDA);

            assertThat(failure(() -> group.allReduce(odd, odd, SUM))).hasMessageContaining("a multiple of 4");
            floats.expect(values, i -> i);
        });
    }

    @Test
    void theCheckingModeShowsAMismatchThatNcclWouldHangOn() {
        Simulation.of(2).with(options().checkCalls(true).build()).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            Buffer values = floats.allocate(200, i -> i);
            group.allReduce(values, values, SUM);
            floats.expect(values, i -> 2 * i);

            Buffer part = values.slice(0, 100L * (rank.worldRank() + 1));
            CommunicationException failure = failure(() -> group.allReduce(part, part, SUM));

            assertThat(failure.reason()).isEqualTo(Reason.MISMATCH);
            assertThat(failure).hasMessageContainingAll("100", "200");
            floats.expect(values, i -> 2 * i);
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void bothBackendsTakeEitherDevicesBuffersAndStreams(boolean panamas) {
        // Another rank's allocation must not wait for a kernel that waits for it, as can happen on one GPU.
        CyclicBarrier together = new CyclicBarrier(2);
        JoinOptions.Builder options = JoinOptions.builder().backend(new BackendByGroupName());
        Simulation.of(2)
                .with((panamas ? options.provider(new PreferredDevice()) : options).build())
                .run(rank -> {
                    Floats floats = new Floats(rank);
                    Communicator ipc = rank.group("cuda-ipc", List.of(0, 1), CUDA);
                    Communicator nccl = rank.group("nccl", List.of(1, 0), CUDA);
                    Buffer values = floats.allocate(LARGE, i -> i + rank.worldRank());
                    DeviceStream stream = floats.device().newStream();
                    ipc.register(values);
                    nccl.allReduce(values, values, SUM);
                    together.await();

                    ipc.on(stream).allReduce(values, values, SUM);
                    nccl.on(stream).allReduce(values, values, SUM);
                    nccl.synchronize();

                    floats.expect(values, i -> 4 * (2 * i + 1));
                });
    }

    static CommunicationException failure(Runnable call) {
        return assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(call::run)
                .actual();
    }
}
