package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.cuda.internal.GpuPolling;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Cases that need the stand-in for NCCL, or one of its defects. {@link GpuSuite} runs them. */
class NcclStandInCases {
    private static final JoinOptions NCCL =
            JoinOptions.builder().backend("nccl").build();

    @Test
    void anAsynchronousErrorEndsAKernelThatTheEngineAwaitsInTheDriver() {
        anAbortReachesThePeer((engine, group) -> {
            group.on(engine.stream()).barrier();
            return engine::synchronize;
        });
    }

    @Test
    void anAsynchronousErrorEndsAGraphToo() {
        anAbortReachesThePeer((engine, group) ->
                engine.capture(() -> group.on(engine.stream()).barrier()));
    }

    private static void anAbortReachesThePeer(BiFunction<EngineCuda, Communicator, Runnable> prepare) {
        CyclicBarrier together = new CyclicBarrier(2);
        Simulation.of(2).with(NCCL).run(rank -> {
            Communicator group = rank.world(CUDA);
            group.barrier();
            if (rank.worldRank() == 1) {
                together.await();
                group.abort();
                return;
            }
            try (EngineCuda engine = new EngineCuda(rank)) {
                Runnable await = prepare.apply(engine, group);
                together.await();
                await.run();
            }
            CommunicationException failure = NcclCases.failure(group::check);
            assertThat(failure.reason()).isEqualTo(Reason.BACKEND);
            assertThat(failure).hasMessageContaining("code 6");
        });
    }

    @Test
    void aCallFromAThreadWithASmallStackStartsAGroup() {
        Simulation.of(2).with(NCCL).run(rank -> {
            FutureTask<Communicator> forming = new FutureTask<>(() -> rank.world(CUDA));
            Thread.ofPlatform().stackSize(512 << 10).start(forming);
            forming.get().barrier();
        });
    }

    /** The stand-in reports an abort that meets a call. */
    @Test
    void aCallThatIsStillConnectingIsAbortedOnlyWhenItReturns() {
        CyclicBarrier together = new CyclicBarrier(2);
        Duration timeout = Duration.ofSeconds(3);
        pairWith(timeout).run(rank -> {
            DeviceStream stream = rank.device(CUDA).newStream();
            together.await();
            Communicator group = rank.world(CUDA);
            together.await();
            if (rank.worldRank() == 0) {
                assertThat(NcclCases.failure(group.on(stream)::barrier).reason())
                        .isEqualTo(Reason.TIMEOUT);
            } else {
                Thread.sleep(timeout.plusSeconds(2));
                group.abort();
            }
        });
    }

    @Test
    void aReplayWhosePeerIsAbsentEndsAtTheTimeoutOnceTheGroupHasClosed() {
        CyclicBarrier together = new CyclicBarrier(2);
        Duration timeout = Duration.ofSeconds(3);
        pairWith(timeout).run(rank -> {
            Buffer values = new Floats(rank).allocate(100, i -> i);
            together.await();
            Communicator group = rank.world(CUDA);
            group.barrier();
            if (rank.worldRank() == 0) {
                try (EngineCuda engine = new EngineCuda(rank)) {
                    Runnable replay =
                            engine.capture(() -> group.on(engine.stream()).allReduce(values, SUM));
                    long start = System.nanoTime();
                    group.close();
                    replay.run();
                    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(timeout);
                }
            }
            together.await();
        });
    }

    /** A first group loads NCCL and its bindings, which would use up a short timeout. */
    private static Simulation pairWith(Duration timeout) {
        Simulation.of(2).with(NCCL).run(rank -> rank.world(CUDA).barrier());
        return Simulation.of(2).with(NCCL.toBuilder().timeout(timeout).build());
    }

    /** Makes the start-ups that were left waiting fail, after which Muster has to free them. */
    @SuppressWarnings("restricted")
    private static void breakConnections() throws Throwable {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment function = SymbolLookup.libraryLookup(System.getenv("MUSTER_NCCL_LIBRARY"), arena)
                    .findOrThrow("standin_break_connections");
            Linker.nativeLinker()
                    .downcallHandle(function, FunctionDescriptor.ofVoid())
                    .invokeExact();
        }
        GpuSuite.awaitTeardown();
    }

    /** Holds on every release of NCCL. */
    static class AnyVersion {
        @Test
        void oneThreadUsesTwoGroupsAndNoCallStartsAThread() {
            long threads = StandInCases.count("nccl threads");
            Simulation.of(2).with(NCCL).run(rank -> {
                Floats floats = new Floats(rank);
                Buffer values = floats.allocate(100, i -> i);
                for (String name : List.of("first", "second", "first")) {
                    rank.group(name, List.of(0, 1), CUDA).allReduce(values, values, SUM);
                }
                floats.expect(values, i -> 8 * i);
            });
            assertThat(StandInCases.count("nccl threads")).as("threads started").isEqualTo(threads);
        }
    }

    /** Needs a start-up that fails, on the stand-in or in the real library. */
    static class FailedStart {
        @Test
        void everyRankGetsTheSameReasonAndItsOtherGroupsWork() {
            List<String> reasons = Simulation.of(3).with(NCCL).call(rank -> {
                String reason = assertThatExceptionOfType(UnavailableException.class)
                        .isThrownBy(() -> rank.world(CUDA))
                        .actual()
                        .getMessage();
                rank.world().barrier();
                return reason;
            });
            assertThat(Set.copyOf(reasons)).hasSize(1);
            System.out.println(reasons.getFirst());
        }
    }

    /** Needs a start-up that fails on the stand-in, perhaps on one rank alone. */
    static class FailedStartThatLeavesPeersWaiting extends FailedStart {
        @AfterEach
        void endTheWait() throws Throwable {
            breakConnections();
        }
    }

    /** Needs a start-up that hangs. */
    static class HungStart {
        @AfterEach
        void endTheWait() throws Throwable {
            breakConnections();
        }

        @Test
        void itEndsOnAnInterrupt() {
            Simulation.of(2).with(NCCL).run(rank -> {
                rank.device(CUDA);
                Thread forming = Thread.currentThread();
                if (rank.worldRank() == 0) {
                    Thread.ofPlatform().daemon().start(() -> {
                        GpuPolling.uninterruptiblyUntil(() -> StandInCases.count("communicators") == 2);
                        forming.interrupt();
                    });
                }
                assertThat(NcclCases.failure(() -> rank.world(CUDA)).reason()).isEqualTo(Reason.INTERRUPTED);
                assertThat(Thread.interrupted()).isEqualTo(rank.worldRank() == 0);
            });
        }

        @Test
        void itEndsAtTheDeadline() {
            CyclicBarrier together = new CyclicBarrier(2);
            JoinOptions hasty = NCCL.toBuilder().timeout(Duration.ofSeconds(2)).build();
            Simulation.of(2).with(hasty).run(rank -> {
                rank.device(CUDA);
                together.await();
                assertThat(NcclCases.failure(() -> rank.world(CUDA)).reason()).isEqualTo(Reason.TIMEOUT);
            });
        }
    }

    /** Does what the stand-in has to report. */
    static class Misconduct {
        @Test
        void callsThatDifferEndByTheDeadline() {
            JoinOptions hasty = NCCL.toBuilder().timeout(Duration.ofSeconds(2)).build();
            CyclicBarrier together = new CyclicBarrier(2);
            Simulation.of(2).with(hasty).run(rank -> {
                Buffer values = new Floats(rank).allocate(100 * (rank.worldRank() + 1), i -> i);
                together.await();
                Communicator group = rank.world(CUDA);
                NcclCases.failure(() -> group.allReduce(values, values, SUM));
            });
        }
    }
}
