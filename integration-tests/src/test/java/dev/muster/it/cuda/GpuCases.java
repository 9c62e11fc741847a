package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.StreamCommunicator;
import dev.muster.collective.Batch;
import dev.muster.cuda.internal.GpuPolling;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.provider.MusterException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

/** What the testkit cannot ask of a backend in general, and both GPU backends have to do, each with its own device. */
abstract class GpuCases {
    /** Enough for two shots, and for several rounds of them where slots are small. */
    static final int LARGE = 150_001;

    abstract JoinOptions.Builder options();

    final Simulation world(int size) {
        return Simulation.of(size).with(options().build());
    }

    @Test
    void aGraphReplaysEveryKindOfKernelOnNewData() {
        CyclicBarrier together = new CyclicBarrier(3);
        world(3).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            int self = rank.worldRank();
            Buffer small = floats.allocate(5, _ -> 0);
            Buffer large = floats.allocate(LARGE, _ -> 0);
            Buffer gathered = floats.allocate(15, _ -> 0);
            Buffer passed = floats.allocate(LARGE, _ -> 0);
            group.register(large);
            try (EngineCuda engine = new EngineCuda(rank)) {
                group.barrier();
                Runnable replay = engine.capture(() -> {
                    StreamCommunicator captured = group.on(engine.stream());
                    captured.allReduce(small, small, SUM);
                    captured.allReduce(large, large, SUM);
                    captured.allGather(small, gathered);
                    captured.exchange(new Batch().send(large, (self + 1) % 3).receive(passed, (self + 2) % 3));
                    floats.device().allocate(DataType.INT8, 1).close();
                    assertThatThrownBy(() -> engine.stream().enqueue(() -> {})).hasMessageContaining("graph");
                });
                together.await();
                for (int step = 1; step <= 3; step++) {
                    int scale = step;
                    floats.write(small, i -> scale * (self + i));
                    floats.write(large, i -> scale * (self + i));
                    replay.run();
                    group.check();
                    floats.expect(gathered, i -> scale * (3 + 3 * (i % 5)));
                    floats.expect(passed, i -> scale * (3 + 3 * i));
                    group.barrier();
                }
            }
        });
    }

    @Test
    void theEnginesMemoryWorksOnItsStreamWhetherOrNotItCanBeExported() {
        CyclicBarrier together = new CyclicBarrier(3);
        world(3).run(rank -> {
            Floats floats = new Floats(rank);
            try (EngineCuda engine = new EngineCuda(rank);
                    Communicator group = rank.world(CUDA)) {
                long context = EngineCuda.currentContext();
                Buffer own = floats.write(engine.allocate(LARGE, rank.worldRank() == 1), i -> i + rank.worldRank());
                together.await();
                group.register(own);
                group.on(engine.stream()).allReduce(own, own, SUM);
                engine.synchronize();
                floats.expect(own, i -> 3 * i + 3);
                assertThat(EngineCuda.currentContext()).isEqualTo(context);
                together.await();
            }
        });
    }

    @Test
    void callsFromPooledAndVirtualThreadsUseTheirRanksGpuAndLeaveNoContextBehind() {
        try (ExecutorService pool = Executors.newFixedThreadPool(2);
                ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
            world(2).run(rank -> {
                Floats floats = new Floats(rank);
                Communicator group = rank.world(CUDA);
                for (int step = 0; step < 20; step++) {
                    Callable<Long> work = () -> {
                        try (Buffer values = floats.allocate(999, i -> i + rank.worldRank())) {
                            group.allReduce(values, values, SUM);
                            floats.expect(values, i -> 2 * i + 1);
                        }
                        return EngineCuda.currentContext();
                    };
                    assertThat((step % 2 == 0 ? pool : virtual).submit(work).get())
                            .isZero();
                }
            });
        }
    }

    @Test
    void callsOnThePerThreadDefaultStreamKeepTheirOrderWhicheverThreadMakesThem() {
        world(2).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            Buffer source = floats.allocate(100, i -> i);
            Buffer values = floats.allocate(100, _ -> 0);
            DeviceStream stream = floats.device().wrapStream(2);
            group.barrier();

            stream.enqueue(() -> GpuPolling.atMost(Duration.ofMillis(200), () -> false));
            stream.copy(source, values);
            group.on(stream).allReduce(values, values, SUM);
            try (ExecutorService other = Executors.newSingleThreadExecutor()) {
                other.submit(() -> group.on(stream).allReduce(values, values, SUM))
                        .get();
                group.synchronize();
            }

            floats.expect(values, i -> 4 * i);
        });
    }

    @Test
    void aSourceMayBeOverwrittenAsSoonAsItsCallHasReturned() {
        world(2).run(rank -> {
            Floats floats = new Floats(rank);
            Communicator group = rank.world(CUDA);
            Buffer source = floats.allocate(LARGE, _ -> 0);
            Buffer sum = floats.allocate(LARGE, _ -> 0);
            group.register(source);
            for (int step = 0; step < 5; step++) {
                group.allReduce(floats.write(source, i -> i + rank.worldRank()), sum, SUM);
                floats.write(source, _ -> -1);
                floats.expect(sum, i -> 2 * i + 1);
            }
        });
    }

    @Test
    void aDeviceZeroesReducesAndRefuses() {
        world(1).run(rank -> {
            Floats floats = new Floats(rank);
            Device device = floats.device();
            Buffer runs = floats.allocate(20 * 1001, i -> i % 1001 + i / 1001);
            device.reduce(runs, 0, 20, runs, 1001, 1001, SUM);
            floats.expect(runs.slice(1001, 1001), i -> 20 * i + 190);
            assertThatThrownBy(() -> device.reduce(runs, 0, 20, runs, 1, 1001, SUM))
                    .hasMessageContaining("overlaps");
            runs.close();
            floats.expect(device.allocate(DataType.FP32, 20 * 1001), _ -> 0);
            assertThatThrownBy(() -> floats.expect(runs, _ -> 0)).isInstanceOf(IllegalStateException.class);
            assertThatThrownBy(() -> device.allocate(DataType.UINT8, 1L << 50))
                    .isInstanceOf(MusterException.class)
                    .hasMessageContainingAll(String.valueOf(1L << 50), "are free");
        });
    }

    @Test
    void aClosedBufferIsNotUsedAgainWhileAStreamNeedsIt() {
        world(1).run(rank -> {
            Floats floats = new Floats(rank);
            Buffer source = floats.allocate(100, i -> i);
            Buffer copy = floats.allocate(100, _ -> 0);
            DeviceStream stream = floats.device().newStream();
            Semaphore gate = new Semaphore(0);
            stream.enqueue(gate::acquireUninterruptibly);
            stream.copy(source, copy);
            source.close();
            stream.close();
            try {
                floats.allocate(100, _ -> -1);
            } finally {
                gate.release();
            }
            stream.synchronize();
            floats.expect(copy, i -> i);
        });
    }
}
