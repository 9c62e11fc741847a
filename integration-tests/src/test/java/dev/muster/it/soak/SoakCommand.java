package dev.muster.it.soak;

import dev.muster.it.soak.SoakRankProcess.Code;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The long forms of the soak and the chaos run. */
@Command(name = "soak", showDefaultValues = true, description = "Runs the soak, and then the chaos run.")
final class SoakCommand implements Callable<Integer> {
    private static final int SAMPLES = 40;

    private static final List<Phase> AIMS =
            List.of(Phase.JOINING, Phase.FORMING, Phase.CALLING, Phase.CALLING_IN_PAIR, Phase.CLOSING);

    @Spec
    private CommandSpec spec;

    @Option(names = "--operations", description = "Checked calls in the soak; 0 leaves it out.")
    private long operations = 1_000_000;

    @Option(names = "--kills", description = "Kills in the chaos run; 0 leaves it out.")
    private int kills = 200;

    @Option(names = "--ranks", description = "Processes in the world.")
    private int ranks = 3;

    @Option(names = "--seed", description = "Decides the groups, calls, data, delays and victims.")
    private long seed = 1;

    @Option(names = "--deadline", description = "Muster's timeout in seconds while a kill is due.")
    private int deadline = 2;

    @SuppressWarnings("UnusedVariable") // Picocli reads it.
    @Option(names = "--help", usageHelp = true, description = "Shows this.")
    private boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new SoakCommand()).execute(arguments));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (operations < 0 || kills < 0 || ranks < 2 || deadline < 1) {
            throw new ParameterException(
                    spec.commandLine(), "--operations and --kills start at 0, --ranks at 2 and --deadline at 1");
        }
        Conditions conditions = Conditions.of(ranks, seed);
        if (operations > 0) {
            long start = System.nanoTime();
            print(
                    start,
                    Soak.run(conditions, operations, SAMPLES, rank -> rank < ranks / 2 ? Code.VECTOR : Code.SCALAR));
        }
        if (kills > 0) {
            long start = System.nanoTime();
            List<Phase> aims = IntStream.range(0, kills)
                    .mapToObj(kill -> AIMS.get(kill % AIMS.size()))
                    .map(aim -> aim == Phase.CALLING && ranks == 2 ? Phase.CALLING_IN_PAIR : aim)
                    .toList();
            print(start, ChaosRun.run(conditions, Duration.ofSeconds(deadline), aims, SoakCommand::showProgress));
        }
        return 0;
    }

    private static void showProgress(Kill kill) {
        System.err.println("recovered from the kill of rank " + kill.victim() + " in " + kill.phase());
    }

    private static void print(long start, Object result) {
        IO.println("In " + Duration.ofNanos(System.nanoTime() - start).toSeconds() + " s: " + result);
    }
}
