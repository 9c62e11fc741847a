package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.partition.Division;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.Gpu;
import java.util.List;

/**
 * One process of the GPU bundle's first step, which takes the path of an engine once: CUDA IPC between processes, a
 * graph's replay, and green contexts. The argument is the number of processes.
 */
final class GpuVerdict {
    private static final int LARGE = 300_001;

    private final Rank rank;
    private final Floats floats;
    private final Communicator group;

    private GpuVerdict(Rank rank) {
        this.rank = rank;
        floats = new Floats(rank);
        announce("starting", "forming a group of processes");
        group = rank.world(CUDA);
        announce("passed:", "forming a group of processes");
    }

    public static void main(String[] arguments) {
        System.out.println("starting the driver and loading the kernels");
        Gpu gpu = EngineCuda.firstGpu();
        Division division = new Division(gpu.smCount() - 24, 24, 1);
        JoinOptions options = JoinOptions.builder().backend("cuda-ipc").build();
        try (Rank rank = Muster.join(GreenContextCases.plan(gpu, Integer.parseInt(arguments[0]), division), options)) {
            GpuVerdict verdict = new GpuVerdict(rank);
            verdict.part("all-reduces over CUDA IPC", verdict::allReduces);
            verdict.part("a graph's replay", verdict::graph);
            verdict.part("green contexts", verdict::greenContexts);
        }
        GpuSuite.awaitTeardown();
    }

    private void part(String name, Runnable work) {
        announce("starting", name);
        work.run();
        rank.world().barrier();
        announce("passed:", name);
    }

    private void announce(String state, String name) {
        if (rank.worldRank() == 0) {
            System.out.println(state + " " + name);
        }
    }

    private void allReduces() {
        Buffer source = floats.allocate(LARGE, _ -> 0);
        Buffer sum = floats.allocate(LARGE, _ -> 0);
        for (int round = 1; round <= 2; round++) {
            for (int count : List.of(100, 50_000, LARGE)) {
                group.allReduce(fill(source, round).slice(0, count), sum.slice(0, count), SUM);
                expectSum(sum.slice(0, count), round);
            }
            // The second round then reads the source where it is.
            group.register(source);
        }
    }

    private void graph() {
        List<Buffer> buffers = List.of(floats.allocate(100, _ -> 0), floats.allocate(LARGE, _ -> 0));
        try (EngineCuda engine = new EngineCuda(rank)) {
            Runnable replay = engine.capture(
                    () -> buffers.forEach(each -> group.on(engine.stream()).allReduce(each, SUM)));
            for (int round = 1; round <= 3; round++) {
                int scale = round;
                buffers.forEach(each -> fill(each, scale));
                replay.run();
                group.check();
                buffers.forEach(each -> expectSum(each, scale));
            }
        }
    }

    private void greenContexts() {
        DivisionStreams division = rank.partitions(CUDA).switchTo(1);
        Buffer values = floats.allocate(LARGE, _ -> 0);
        for (DeviceStream stream : List.of(division.prefill(), division.decode())) {
            group.on(stream).allReduce(fill(values, 1), SUM);
            group.synchronize();
            expectSum(values, 1);
        }
    }

    private Buffer fill(Buffer buffer, int scale) {
        return floats.write(buffer, i -> scale * (i + rank.worldRank()));
    }

    private void expectSum(Buffer buffer, int scale) {
        int size = rank.worldSize();
        floats.expect(buffer, i -> scale * (size * i + size * (size - 1) / 2));
    }
}
