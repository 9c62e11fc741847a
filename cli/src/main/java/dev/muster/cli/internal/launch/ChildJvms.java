package dev.muster.cli.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.cli.internal.launch.ChildOutput.Kind;
import dev.muster.cli.internal.launch.ChildOutput.Message;
import dev.muster.launch.LocalJob;
import dev.muster.launch.RankExitException;
import dev.muster.provider.MusterException;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One run of the {@code muster} command in a JVM for each rank, on this JVM's Java and libraries. */
public final class ChildJvms {
    private static final Pattern WORD = Pattern.compile("\\S+");
    private static final Pattern COLLECTOR = Pattern.compile("-XX:\\+Use\\w+GC");

    /** What a JVM says of its options as it starts; the user has heard it from the parent, or did not choose them. */
    private static final Pattern GREETING =
            Pattern.compile("WARNING: Using incubator modules: .*|(NOTE: )?Picked up \\w*JAVA\\w*_OPTIONS: .*");

    private final Invocation invocation;
    private final List<String> arguments;
    private final boolean bind;
    private final Queue<Complaint> complaints = new ConcurrentLinkedQueue<>();

    private record Complaint(int rank, Kind kind, Failure failure) {}

    /** Prepares a run of {@code muster ARGUMENTS}, a command that calls {@link Launch#run}. */
    public ChildJvms(Invocation invocation, List<String> arguments, boolean bind) {
        this.invocation = invocation;
        this.arguments = List.copyOf(arguments);
        this.bind = bind;
    }

    /**
     * Runs the ranks to their end.
     *
     * @throws Failure with the first cause, and not with what the other ranks suffered from it
     */
    public void run(int ranks, Output output) throws InterruptedException {
        output.progress("starting " + ranks + (ranks == 1 ? " process" : " processes"));
        List<Thread> listeners = new ArrayList<>();
        RankExitException failed = null;
        try (LocalJob job = LocalJob.of(ranks, command())
                .environment(invocation.environment())
                .bind(bind)
                .adjust(ChildJvms::relayOutput)
                .start()) {
            for (int rank = 0; rank < ranks; rank++) {
                listeners.add(listen(rank, job.process(rank), output));
            }
            job.await();
        } catch (RankExitException e) {
            failed = e;
        } catch (IllegalArgumentException | MusterException e) {
            throw Failure.of(e);
        }
        for (Thread listener : listeners) {
            listener.join();
        }
        Optional<Failure> cause = complaints.stream()
                .filter(complaint -> complaint.kind() != Kind.CONSEQUENCE)
                .map(Complaint::failure)
                .findFirst();
        if (cause.isPresent()) {
            throw cause.get();
        }
        if (failed != null) {
            throw explain(failed);
        }
    }

    private static void relayOutput(ProcessBuilder child, int rank) {
        child.redirectInput(new File("/dev/null"))
                .redirectOutput(ProcessBuilder.Redirect.PIPE)
                .redirectErrorStream(true)
                .environment()
                .put(ChildOutput.VARIABLE, "1");
    }

    private Failure explain(RankExitException exit) {
        return complaints.stream()
                .filter(complaint -> complaint.rank() == exit.rank())
                .map(Complaint::failure)
                .findFirst()
                .orElseGet(() -> Failure.of(exit));
    }

    private List<String> command() {
        List<String> command = new ArrayList<>();

        // Ranks share few cores and make little garbage: a small heap to begin with, and no threads to collect it.
        command.addAll(List.of("-Xms16m", "-XX:-UsePerfData"));
        command.add(
                "--enable-native-access=ALL-UNNAMED"); // Else the JVM warns when Aparapi or JCuda loads its library.
        if (Stream.of("MUSTER_JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
                .flatMap(name -> invocation.variable(name).stream())
                .noneMatch(COLLECTOR.asPredicate())) {
            command.add("-XX:+UseSerialGC");
        }
        if (!invocation.variable("MUSTER_VECTORS").orElse("1").equals("0")) {
            command.add("--add-modules=jdk.incubator.vector");
        }
        WORD.matcher(invocation.variable("MUSTER_JAVA_OPTS").orElse(""))
                .results()
                .forEach(option -> command.add(option.group()));
        return LocalJob.javaCommand(command, invocation.getClass(), arguments);
    }

    private Thread listen(int rank, Process child, Output output) {
        return Thread.ofPlatform().name("muster-relay-" + rank).daemon().start(() -> {
            try (BufferedReader lines = child.inputReader(UTF_8)) {
                lines.lines().map(Message::parse).forEach(message -> deliver(rank, message, output));
            } catch (IOException | UncheckedIOException | Failure e) {
                complaints.add(new Complaint(rank, Kind.FAILURE, Failure.of(e)));
                child.destroy();
            }
        });
    }

    private void deliver(int rank, Message message, Output output) {
        String text = message.text();
        switch (message.kind()) {
            case RESULT -> output.result(text);
            case NOTE -> output.note(text);
            case PROGRESS -> output.progress(text);
            case BAD_INPUT -> complaints.add(new Complaint(rank, message.kind(), Failure.badInput(text)));
            case FAILURE, CONSEQUENCE -> complaints.add(new Complaint(rank, message.kind(), Failure.ofRun(text)));
            case FOREIGN -> {
                if (!GREETING.matcher(text).matches()) {
                    output.note("[rank " + rank + "] " + text);
                }
            }
        }
    }
}
