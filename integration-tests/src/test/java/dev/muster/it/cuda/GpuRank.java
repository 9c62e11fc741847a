package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.ReduceOp;
import dev.muster.testkit.internal.CallForm;
import dev.muster.testkit.internal.GroupScenarios;
import dev.muster.testkit.internal.Seeds;
import dev.muster.testkit.internal.TestSequence;
import java.util.List;
import java.util.Set;

/** A process that joins its launcher's world on CUDA memory, and plays the scene that its argument names. */
final class GpuRank {
    /** What the ranks do. */
    enum Scene {
        /** The testkit's scripts on registered memory, which its own rule plays only one of. */
        LEND,
        /** The last rank dies while the others wait for it; they print what they throw. */
        DIE,
        /** Four ranks on two hosts reduce within each and across them; prints the backend of each group. */
        HOSTS,
        /** Two buffers of one allocation are registered; prints how many handles the stand-in saw opened. */
        REGISTER
    }

    private GpuRank() {}

    public static void main(String[] arguments) {
        try (Rank rank = Muster.join()) {
            switch (Scene.valueOf(arguments[0])) {
                case LEND -> Seeds.forEach(seed -> lend(rank, seed));
                case HOSTS -> hosts(rank);
                case DIE -> die(rank);
                case REGISTER -> register(rank);
            }
        }
        GpuSuite.awaitTeardown();
    }

    private static void lend(Rank rank, long seed) {
        GroupScenarios.registered(rank, CUDA, TestSequence.covering(CallForm.values()), seed);
        GroupScenarios.registered(rank, CUDA, TestSequence.inPlace(), seed);
        GroupScenarios.registered(rank, CUDA, TestSequence.mixedMemory(), seed);
        GroupScenarios.registered(rank, CUDA, TestSequence.cancelling(), seed);
        GroupScenarios.registered(rank, CUDA, TestSequence.sweep(2048, _ -> Set.of()), seed);
    }

    private static void hosts(Rank rank) {
        Floats floats = new Floats(rank);
        int self = rank.worldRank();
        Buffer values = floats.allocate(50_000, i -> i + self);
        DeviceStream stream = floats.device().newStream();
        Communicator within = rank.group("within", List.of(self & 2, self | 1), CUDA);
        Communicator across = rank.group("across", List.of(self & 1, self | 2), CUDA);
        within.register(values);
        within.on(stream).allReduce(values, values, ReduceOp.SUM);
        across.on(stream).allReduce(values, values, ReduceOp.SUM);
        across.synchronize();
        floats.expect(values, i -> 4 * i + 6);
        System.out.println(within.backend() + " within, " + across.backend() + " across");
    }

    private static void die(Rank rank) {
        Buffer values = rank.allocate(CUDA, DataType.FP32, 100_000);
        rank.world(CUDA).register(values);
        rank.world(CUDA).allReduce(values, values, ReduceOp.SUM);
        if (rank.worldRank() == rank.worldSize() - 1) {
            Runtime.getRuntime().halt(9);
        }
        CommunicationException failure = assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(() -> rank.world(CUDA).allReduce(values, values, ReduceOp.SUM))
                .actual();
        System.out.println(failure.reason() + " " + failure.ranks());
    }

    private static void register(Rank rank) {
        Floats floats = new Floats(rank);
        Communicator group = rank.world(CUDA);
        long before = StandInCases.count("opens");
        Buffer sum = floats.allocate(50_000, _ -> 0);
        for (int step = 1; step <= 2; step++) {
            int scale = step;
            Buffer source = floats.allocate(50_000, i -> scale * i);
            group.register(source);
            group.allReduce(source, sum, ReduceOp.SUM);
            floats.expect(sum, i -> rank.worldSize() * scale * i);
        }
        System.out.println("opened " + (StandInCases.count("opens") - before));
    }
}
