package dev.muster.examples.engine;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import java.util.Arrays;

/** Prints the tokens that follow each line of standard input. */
public final class Main {
    private Main() {}

    /**
     * Runs as one of a launcher's ranks, or with {@code --threads N} as all of N. There is no plan, so every layer is
     * tensor-parallel over all ranks.
     */
    public static void main(String[] args) {
        if (args.length == 0) {
            try (Rank rank = Muster.join()) {
                serve(rank);
            }
        } else if (args.length == 2 && args[0].equals("--threads") && args[1].matches("[1-9]\\d?")) {
            Simulation.of(Integer.parseInt(args[1])).run(Main::serve);
        } else {
            System.err.println("Usage: java -jar tiny-engine.jar [--threads N] < PROMPTS");
            System.exit(2);
        }
    }

    private static void serve(Rank rank) {
        try (Engine engine = new Engine(rank)) {
            if (rank.worldRank() != Engine.LEADER) {
                engine.follow();
                return;
            }
            System.err.println("Ready: world size " + rank.worldSize() + ", backend "
                    + rank.world().backend());
            for (String prompt = IO.readln(); prompt != null; prompt = IO.readln()) {
                IO.println(Arrays.toString(engine.generate(prompt)));
            }
        }
    }
}
