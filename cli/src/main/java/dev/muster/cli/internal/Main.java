package dev.muster.cli.internal;

import dev.muster.cli.internal.advise.AdviseCommand;
import dev.muster.cli.internal.bench.BenchCommand;
import dev.muster.cli.internal.doctor.DoctorCommand;
import dev.muster.cli.internal.doctor.ExerciseCommand;
import dev.muster.cli.internal.launch.ClassPathOption;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.launch.Invocation;
import dev.muster.cli.internal.launch.RunCommand;
import dev.muster.cli.internal.plan.PlanCommand;
import dev.muster.cli.internal.rehearse.RehearseCommand;
import dev.muster.cli.internal.trace.TraceCommand;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.lang.module.ModuleDescriptor;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExecutionException;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.RunLast;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code muster} command. Results go to standard output, and all else to standard error. */
@Command(
        name = "muster",
        description = "Choose and plan a deployment, rehearse it, launch it, and measure and trace its collectives.",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        sortOptions = false,
        sortSynopsis = false,
        abbreviateSynopsis = true,
        usageHelpAutoWidth = true,
        versionProvider = Main.Version.class,
        footer = "%nExit status: 0 fine, 1 the run failed, 2 bad input.",
        subcommands = {
            PlanCommand.class,
            AdviseCommand.class,
            RehearseCommand.class,
            BenchCommand.class,
            RunCommand.class,
            TraceCommand.class,
            DoctorCommand.class,
            ExerciseCommand.class,
        })
public final class Main implements Invocation {
    private final Map<String, String> environment;

    private Main(Map<String, String> environment) {
        this.environment = new HashMap<>(environment);
    }

    /** Runs the command and ends the JVM with its status. */
    public static void main(String[] args) {
        var out = new PrintWriter(new FileOutputStream(FileDescriptor.out), false, StandardCharsets.UTF_8);
        var err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, StandardCharsets.UTF_8);
        System.exit(run(System.getenv(), out, err, args));
    }

    /** Runs the command in this JVM, and returns its exit status. */
    public static int run(Map<String, String> environment, PrintWriter out, PrintWriter err, String... args) {
        Main main = new Main(environment);
        CommandLine command = new CommandLine(main)
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .setExecutionStrategy(main::execute)
                .setParameterExceptionHandler((problem, _) -> refuse(problem, err))
                .setExecutionExceptionHandler((thrown, _, _) -> main.fail(thrown, err));
        int status = command.execute(args);
        if (out.checkError() && status == ExitCode.OK) {
            err.println("cannot write to standard output");
            status = ExitCode.SOFTWARE;
        }
        err.flush();
        return status;
    }

    /** Providers are found through the context class loader, which the threads that are ranks inherit. */
    private int execute(ParseResult parsed) {
        CommandLine command = parsed.asCommandLineList().getLast();
        Thread thread = Thread.currentThread();
        ClassLoader own = thread.getContextClassLoader();
        try {
            if (!command.isUsageHelpRequested()) {
                thread.setContextClassLoader(ClassPathOption.extend(own, command.getCommandSpec(), environment));
            }
            return new RunLast().execute(parsed);
        } catch (Failure e) {
            throw new ExecutionException(command, e.getMessage(), e);
        } finally {
            thread.setContextClassLoader(own);
        }
    }

    private static int refuse(ParameterException problem, PrintWriter err) {
        CommandLine command = problem.getCommandLine();
        if (command.getParseResult().originalArgs().isEmpty()) {
            command.usage(err);
        } else {
            err.println(problem.getMessage());
            UnmatchedArgumentException.printSuggestions(problem, err);
            err.print(command.getHelp().fullSynopsis());
            err.println("See `" + command.getCommandSpec().qualifiedName() + " --help`.");
        }
        return ExitCode.USAGE;
    }

    private int fail(Exception thrown, PrintWriter err) {
        if (thrown instanceof CancellationException) {
            // A signal has ended the job, and the JVM is about to halt with that signal's status.
            return ExitCode.SOFTWARE;
        }
        Failure failure = Failure.of(thrown);
        err.println(failure.getMessage());
        if (variable("MUSTER_DEBUG").isPresent()) {
            thrown.printStackTrace(err);
        }
        return failure.status();
    }

    @Override
    public Map<String, String> environment() {
        return Collections.unmodifiableMap(environment);
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Optional.ofNullable(Main.class.getModule().getDescriptor())
                    .flatMap(ModuleDescriptor::rawVersion)
                    .or(() -> Optional.ofNullable(Main.class.getPackage().getImplementationVersion()))
                    .orElse("(not packaged)");
            return new String[] {"muster " + version + " on Java " + Runtime.version()};
        }
    }
}
