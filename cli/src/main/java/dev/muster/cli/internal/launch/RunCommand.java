package dev.muster.cli.internal.launch;

import dev.muster.Plan;
import dev.muster.launch.LocalJob;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code muster run}. */
@Command(
        name = "run",
        customSynopsis = RunCommand.SYNOPSIS,
        description = "Start a command once for each rank, or for each process of a pipeline; end all if one fails.")
public final class RunCommand implements Callable<Integer> {
    static final String SYNOPSIS = "muster run (--ranks N | FILE...) [--bind] -- COMMAND...";

    /** What the JVM makes of a byte in its arguments that it cannot decode. */
    private static final String UNDECODED = "\uFFFD";

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    private CommandSpec spec;

    /** picocli does not tell the words before {@code --} from those after it. */
    @Parameters(paramLabel = "FILE", description = "Deployment files in YAML or JSON, merged in order.")
    private List<String> filesAndCommand = List.of();

    @Option(names = "--ranks", paramLabel = "N", description = "The number of ranks, in place of a deployment.")
    private @Nullable Integer ranks;

    @Option(names = "--bind", description = "Bind each process to cores of its own.")
    private boolean bind;

    /** Creates the command for picocli to fill in. */
    public RunCommand() {}

    @Override
    public Integer call() throws InterruptedException {
        Invocation invocation = Invocation.of(spec);
        List<String> command = command();
        List<Path> files = filesAndCommand.subList(0, filesAndCommand.size() - command.size()).stream()
                .map(Path::of)
                .toList();
        if (files.isEmpty() == (ranks == null)) {
            throw Failure.badInput("give either --ranks or deployment files: " + SYNOPSIS);
        }
        LocalJob.Builder builder = ranks != null
                ? LocalJob.of(ranks, command)
                : ofPlan(Plan.builder().files(files).build(), command);
        try (LocalJob job =
                builder.environment(invocation.environment()).bind(bind).start()) {
            job.await();
        }
        return ExitCode.OK;
    }

    private LocalJob.Builder ofPlan(Plan plan, List<String> command) {
        LocalJob.Builder builder = LocalJob.of(plan, command);
        List<String> warnings = new ArrayList<>(plan.warnings());
        plan.mapping()
                .filter(map -> map.nodeCount() > 1)
                .ifPresent(map -> warnings.add(
                        "the plan has " + map.nodeCount() + " nodes, but all of its ranks start on this machine"));
        warnings.forEach(warning -> spec.commandLine().getErr().println("warning: " + warning));
        return builder;
    }

    private List<String> command() {
        List<String> words = spec.root().commandLine().getParseResult().originalArgs();
        int dashes = words.indexOf("--");
        if (dashes < 0 || dashes == words.size() - 1) {
            throw Failure.badInput("give the command to start after two dashes: " + SYNOPSIS);
        }
        List<String> command = words.subList(dashes + 1, words.size());
        if (command.stream().anyMatch(word -> word.contains(UNDECODED))) {
            throw Failure.badInput("the command has bytes that are no text in this locale, and would be changed;"
                    + " set LC_ALL to a locale that has them, such as C.UTF-8");
        }
        return command;
    }
}
