package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static jcuda.driver.JCudaDriver.cuIpcGetMemHandle;
import static jcuda.driver.JCudaDriver.cuIpcOpenMemHandle;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuModuleLoadData;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CyclicBarrier;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUmodule;
import org.junit.jupiter.api.Test;

/** Cases that ask the stand-in what it has seen, or need one of its defects. {@link GpuSuite} runs them. */
class StandInCases {
    @SuppressWarnings("restricted")
    static long count(String counter) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment function =
                    SymbolLookup.libraryLookup("libcuda.so.1", arena).findOrThrow("standin_count");
            return (long) Linker.nativeLinker()
                    .downcallHandle(function, FunctionDescriptor.of(JAVA_LONG, ValueLayout.ADDRESS))
                    .invokeExact(arena.allocateFrom(counter));
        } catch (Throwable e) {
            throw new AssertionError("the driver is not the stand-in", e);
        }
    }

    @Test
    void aCallIsOneLaunchAndReadsRegisteredMemoryWhereItIs() {
        CyclicBarrier together = new CyclicBarrier(2);
        Simulation.of(2).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            Buffer source = floats.allocate(100_000, i -> i);
            Buffer sum = floats.allocate(100_000, _ -> 0);
            for (boolean registered : List.of(false, true)) {
                if (registered) {
                    group.register(source);
                }
                together.await();
                List<String> counters = List.of("launches", "copies", "allocations", "peer reads");
                long[] before = counters.stream().mapToLong(StandInCases::count).toArray();
                together.await();
                group.allReduce(source, sum, ReduceOp.SUM);
                together.await();
                assertThat(counters.stream().map(each -> count(each) - before[counters.indexOf(each)]))
                        .containsExactly(2L, 0L, 0L, registered ? 2 * source.byteSize() / 16 : 0);
                together.await();
                floats.expect(sum, i -> 2 * i);
            }
        });
    }

    @Test
    void anEnqueueIsOneLaunchAndTwoOtherDriverCalls() {
        Simulation.of(2).run(rank -> {
            Communicator group = rank.world(CUDA);
            Buffer values = new Floats(rank).allocate(100, i -> i);
            DeviceStream stream = rank.device(CUDA).newStream();
            assertThat(driverCallsOf(() -> group.on(stream).allReduce(values, values, ReduceOp.SUM)))
                    .as("on a thread without a context")
                    .isEqualTo(6);
            try (EngineCuda engine = new EngineCuda(rank)) {
                assertThat(driverCallsOf(() -> group.on(engine.stream()).allReduce(values, values, ReduceOp.SUM)))
                        .isEqualTo(3);
                group.synchronize();
            }
        });
    }

    @Test
    void theSumsOfEnginesTakeTheirOwnKernelAndOtherReductionsTheGeneralOne() {
        List<String> kernels =
                List.of("muster_packets_bf16_4", "muster_reduce_bf16_4", "muster_packets", "muster_reduce");
        long[] before = kernels.stream().mapToLong(StandInCases::count).toArray();
        Simulation.of(4).run(rank -> {
            Buffer values = rank.allocate(CUDA, DataType.BF16, 50_000);
            rank.world(CUDA).allReduce(values.slice(0, 8), ReduceOp.SUM);
            rank.world(CUDA).allReduce(values, ReduceOp.SUM);
            rank.world(CUDA).allReduce(values, ReduceOp.MAX);
        });
        assertThat(kernels.stream().map(each -> count(each) - before[kernels.indexOf(each)]))
                .containsExactly(4L, 4L, 0L, 4L);
    }

    /** The first calls on a stream also make events, and ask for its SMs. */
    private static long driverCallsOf(Runnable call) {
        call.run();
        call.run();
        long before = count("own calls");
        call.run();
        return count("own calls") - before;
    }

    @Test
    void groupsThatComeAndGoPileUpNoMemory() {
        Simulation.of(2).run(rank -> {
            for (int i = 0; i < 30; i++) {
                try (Communicator group = rank.world(CUDA)) {
                    group.barrier();
                }
                rank.world().barrier();
                GpuSuite.awaitTeardown();
                rank.world().barrier();
            }
            assertThat(count("allocations")).isEqualTo(2);
            rank.world().barrier();
        });
    }

    @Test
    void theHostCannotReadADeviceAddress() {
        Simulation.of(1).run(rank -> {
            long address = rank.allocate(CUDA, DataType.UINT8, 1).address();
            List<String> rights = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                    .map(line -> line.split("[- ]", 4))
                    .filter(range -> Long.parseUnsignedLong(range[0], 16) <= address
                            && address < Long.parseUnsignedLong(range[1], 16))
                    .map(range -> range[2] + range[3])
                    .toList();
            assertThat(rights).singleElement().asString().startsWith("--p");
        });
    }

    @Test
    void theStandInRefusesWhatTheDriverRefuses() {
        Simulation.of(1).run(rank -> {
            rank.device(CUDA);
            CUdeviceptr memory = new CUdeviceptr();
            assertThat(cuMemAlloc(memory, 1)).as("without a context").isEqualTo(201);
            try (EngineCuda _ = new EngineCuda(rank)) {
                CUipcMemHandle handle = new CUipcMemHandle();
                assertThat(cuMemAlloc(memory, 2 << 20)).isZero();
                assertThat(cuIpcGetMemHandle(handle, memory)).isZero();
                assertThat(cuIpcOpenMemHandle(new CUdeviceptr(), handle, 0))
                        .as("a wrong flag")
                        .isEqualTo(1);
                assertThat(cuIpcOpenMemHandle(new CUdeviceptr(), handle, 1))
                        .as("its own handle")
                        .isEqualTo(201);
                assertThat(cuMemFree(memory)).isZero();
                assertThat(cuModuleLoadData(new CUmodule(), "\n.version 9.0\n}\n\n"))
                        .as("newer PTX")
                        .isEqualTo(222);
            }
        });
    }

    @Test
    void aSumThatWaitsForItsPeerLeavesRoomForAGeneralReduction() {
        CyclicBarrier together = new CyclicBarrier(2);
        Simulation.of(2).run(rank -> {
            Floats floats = new Floats(rank);
            List<ReduceOp> reductions = List.of(ReduceOp.SUM, ReduceOp.MAX);
            List<Communicator> groups = reductions.stream()
                    .map(each -> rank.group(each.name(), List.of(0, 1), CUDA))
                    .toList();
            List<Buffer> buffers = List.of(floats.allocate(100_000, i -> i), floats.allocate(100_000, i -> i));
            List<DeviceStream> streams =
                    List.of(floats.device().newStream(), floats.device().newStream());
            together.await();
            for (int which : List.of(rank.worldRank(), 1 - rank.worldRank())) {
                groups.get(which).on(streams.get(which)).allReduce(buffers.get(which), reductions.get(which));
                if (rank.worldRank() == 0) {
                    // Lets the blocks take their SMs before the other kernel comes.
                    Thread.sleep(200);
                } else {
                    groups.get(which).synchronize();
                }
            }
            groups.forEach(Communicator::synchronize);
            floats.expect(buffers.getFirst(), i -> 2 * i);
            floats.expect(buffers.getLast(), i -> i);
        });
    }

    /** Needs a machine with one GPU. */
    static class OneGpu {
        @Test
        void aRankComesAndGoesWhileAnotherRanksKernelWaitsForItsPeer() {
            CyclicBarrier together = new CyclicBarrier(2);
            long loads = count("loads");
            long starts = count("context starts");
            Simulation.of(2).run(rank -> {
                Communicator group = rank.world(CUDA);
                if (rank.worldRank() == 0) {
                    group.on(rank.device(CUDA).newStream()).barrier();
                    together.await();
                    group.synchronize();
                    return;
                }
                together.await();
                long allocations = visit();
                assertThat(visit()).as("after a second visit").isEqualTo(allocations);
                group.barrier();
            });
            assertThat(count("loads") - loads).isEqualTo(1);
            assertThat(count("context starts") - starts).isEqualTo(1);
        }

        private static long visit() {
            Simulation.of(1).run(visitor -> new Floats(visitor).allocate(1000, i -> i));
            return count("allocations");
        }
    }

    /** Does what the stand-in has to report. */
    static class Misconduct {
        @Test
        void aFaultInAKernelFailsTheCallAndTheRankStillCloses() {
            Simulation.of(2).run(rank -> {
                Communicator group = rank.world(CUDA);
                long address = rank.allocate(CUDA, DataType.UINT8, 2 << 20).address();
                Buffer beyond = Buffer.wrap(CUDA, address + (2 << 20), DataType.FP32, 1);
                CommunicationException failure = assertThatExceptionOfType(CommunicationException.class)
                        .isThrownBy(() -> group.allReduce(beyond, beyond, ReduceOp.SUM))
                        .withMessageContaining("CUDA_ERROR_ILLEGAL_ADDRESS")
                        .actual();
                assertThat(failure.reason()).isEqualTo(CommunicationException.Reason.BACKEND);
            });
        }
    }

    /** Needs lost writes or no peer access. */
    static class Defect {
        @Test
        void allMembersFallBackTogetherAndSayWhy() {
            List<String> reasons = Simulation.of(3)
                    .call(rank -> assertThatExceptionOfType(UnavailableException.class)
                            .isThrownBy(() -> rank.world(CUDA))
                            .actual()
                            .getMessage());
            assertThat(Set.copyOf(reasons)).hasSize(1);
            System.out.println(reasons.getFirst());
        }
    }
}
