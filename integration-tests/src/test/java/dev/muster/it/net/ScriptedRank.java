package dev.muster.it.net;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.io.IOException;

/** One rank in a process of its own, which joins and then does as it is told. */
final class ScriptedRank {
    private ScriptedRank() {}

    static Program start(PlainJob job, int rank) throws IOException, InterruptedException {
        Program child = new Program(Program.java(ScriptedRank.class), job.variables(rank));
        child.await("started");
        return child;
    }

    public static void main(String[] arguments) {
        IO.println("started");
        Rank rank = Muster.join();
        for (String order = IO.readln(); order != null; order = IO.readln()) {
            switch (order) {
                case "barrier" -> rank.world().barrier();
                case "reduce" -> reduceUntilFailure(rank.world(), () -> IO.println("reducing"));
                case "close" -> rank.close();
                case "exit" -> System.exit(0);
                default -> throw new IllegalArgumentException(order);
            }
            IO.println("did " + order);
        }
    }

    /** Makes all-reduces that are large enough for two levels, and runs {@code started} after the first. */
    static void reduceUntilFailure(Communicator group, Runnable started) {
        Buffer values = Buffer.wrap(new float[1 << 18]);
        group.allReduce(values, ReduceOp.SUM);
        started.run();
        while (true) {
            group.allReduce(values, ReduceOp.SUM);
        }
    }
}
