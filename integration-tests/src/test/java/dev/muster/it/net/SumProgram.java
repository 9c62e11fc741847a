package dev.muster.it.net;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.io.IOException;

/** A program that knows of no launcher. It sums the ranks' numbers, reports, and does what its argument says. */
final class SumProgram {
    enum Then {
        END,
        /** Stays joined until rank 0 has read a line. */
        WAIT,
        /** Halts as rank 1, unless torchrun has restarted it. */
        CRASH_ONCE
    }

    private SumProgram() {}

    public static void main(String[] arguments) throws IOException {
        Then then = Then.valueOf(arguments[0]);
        try (Rank rank = Muster.join()) {
            Communicator world = rank.world();
            int[] sum = {rank.worldRank() + 1};
            world.allReduce(Buffer.wrap(sum), Buffer.wrap(sum), ReduceOp.SUM);
            if (then == Then.CRASH_ONCE
                    && rank.worldRank() == 1
                    && "0".equals(System.getenv("TORCHELASTIC_RESTART_COUNT"))) {
                System.out.println("crashing");
                Runtime.getRuntime().halt(3);
            }
            world.barrier();
            System.out.println(rank + " has " + sum[0] + " from " + world.backend());
            if (then == Then.WAIT && rank.worldRank() == 0) {
                var _ = System.in.read();
            }
            world.barrier();
        }
    }
}
