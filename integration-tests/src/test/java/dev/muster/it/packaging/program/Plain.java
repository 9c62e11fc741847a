package dev.muster.it.packaging.program;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.CollectiveProvider;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.ServiceLoader;

/** Lists the backends that it finds, and then adds 1 and 2 on each that is named. */
public final class Plain {
    private Plain() {}

    public static void main(String[] backends) throws IOException {
        List<CollectiveProvider> found = ServiceLoader.load(CollectiveProvider.class).stream()
                .map(ServiceLoader.Provider::get)
                .toList();
        IO.println(found.stream().map(CollectiveProvider::name).sorted().toList());

        Plan plan = Muster.plan(Files.writeString(Files.createTempFile("plan", ".yaml"), "cluster: {world_size: 2}"));
        for (String backend : backends) {
            MemoryKind kind = found.stream()
                    .filter(provider -> provider.name().equals(backend))
                    .findFirst()
                    .orElseThrow()
                    .kind();
            IO.println(Simulation.of(plan)
                    .with(JoinOptions.builder().backend(backend).build())
                    .call(rank -> add(rank, kind)));
        }
    }

    private static String add(Rank rank, MemoryKind kind) {
        Communicator tp = rank.group(Axis.ATTENTION_TP, kind);
        Device device = rank.device(kind);
        Buffer buffer = device.allocate(DataType.INT32, 1);
        int[] value = {rank.worldRank() + 1};
        device.copy(Buffer.wrap(value), buffer);
        tp.allReduce(buffer, buffer, ReduceOp.SUM);
        device.copy(buffer, Buffer.wrap(value));
        return tp.backend() + " " + value[0];
    }
}
