package dev.muster.it.net;

import dev.muster.Muster;
import dev.muster.Rank;
import java.io.IOException;

/** One rank in a process of its own, which joins and then does as it is told. */
final class ScriptedRank {
    private ScriptedRank() {}

    static Program start(PlainJob job, int rank) throws IOException, InterruptedException {
        Program puppet = new Program(Program.java(ScriptedRank.class), job.variables(rank));
        puppet.await("started");
        return puppet;
    }

    public static void main(String[] arguments) {
        IO.println("started");
        Rank rank = Muster.join();
        for (String order = IO.readln(); order != null; order = IO.readln()) {
            switch (order) {
                case "barrier" -> rank.world().barrier();
                case "close" -> rank.close();
                case "exit" -> System.exit(0);
                default -> throw new IllegalArgumentException(order);
            }
            IO.println("did " + order);
        }
    }
}
