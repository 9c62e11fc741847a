package dev.muster.cli.internal.doctor;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.cli.internal.launch.ClassPathOption;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.launch.InstalledBackends;
import dev.muster.cli.internal.launch.Invocation;
import dev.muster.cli.internal.launch.Json;
import dev.muster.cli.internal.launch.Output;
import dev.muster.cli.internal.launch.Screen;
import dev.muster.collective.CollectiveProvider;
import dev.muster.provider.Availability;
import dev.muster.provider.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code muster doctor}. */
@Command(
        name = "doctor",
        description = "Say which backends are usable and why the others are not; move data through those that are.")
public final class DoctorCommand implements Callable<Integer> {
    private enum State {
        USABLE,
        UNAVAILABLE,
        /** It claimed to be usable, and then did not move the data. */
        BROKEN;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private record Finding(CollectiveProvider backend, State state, String detail) {
        static Finding of(CollectiveProvider backend, Failure failure) {
            State state = failure.status() == ExitCode.USAGE ? State.UNAVAILABLE : State.BROKEN;
            return new Finding(backend, state, failure.getMessage());
        }
    }

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    private CommandSpec spec;

    @Mixin
    @SuppressWarnings("unused") // The main command acts on it.
    private final ClassPathOption classPath = new ClassPathOption();

    @Option(names = "--json", description = "Print the findings as JSON.")
    private boolean json;

    /** Creates the command for picocli to fill in. */
    public DoctorCommand() {}

    @Override
    public Integer call() throws InterruptedException {
        JoinOptions launcher = JoinOptions.builder()
                .environment(Invocation.of(spec).environment())
                .timeout(Exercise.TIMEOUT)
                .build();
        boolean launched = launcher.worldSize().orElse(1) > 1;
        try (Screen screen = Screen.of(spec)) {
            Output output = screen;
            List<Finding> findings = new ArrayList<>();
            for (CollectiveProvider backend : InstalledBackends.all()) {
                if (launched) {
                    try (Rank rank = Muster.join(
                            launcher.toBuilder().backend(backend.name()).build())) {
                        output = rank.worldRank() == 0 ? screen : Output.NONE;
                        findings.add(examineAsRank(backend, rank, launcher.settings()));
                    }
                } else {
                    screen.progress("trying " + backend.name());
                    findings.add(examine(backend, screen));
                }
            }
            List<String> broken = named(findings, State.BROKEN);
            boolean ok = broken.isEmpty() && !named(findings, State.USABLE).isEmpty();
            output.result(json ? json(findings, ok) : text(findings));
            if (!ok) {
                throw Failure.ofRun(broken.isEmpty() ? "no backend is usable" : "broken: " + String.join(", ", broken));
            }
        }
        return ExitCode.OK;
    }

    private Finding examine(CollectiveProvider backend, Output screen) throws InterruptedException {
        Invocation invocation = Invocation.of(spec);
        Availability availability = backend.probe(Settings.of(invocation.environment()));
        if (!availability.isAvailable()) {
            return new Finding(backend, State.UNAVAILABLE, availability.detail());
        }
        Transcript transcript = new Transcript(screen, new StringJoiner("\n"));
        try {
            ExerciseCommand.launch(invocation, backend, transcript);
            return new Finding(backend, State.USABLE, transcript.results().toString());
        } catch (Failure e) {
            return Finding.of(backend, e);
        }
    }

    /** Nothing is probed first: a backend may be missing on one rank only, and forming the group tells all of them. */
    private static Finding examineAsRank(CollectiveProvider backend, Rank rank, Settings settings) {
        try {
            return new Finding(backend, State.USABLE, Exercise.run(rank, backend, settings));
        } catch (RuntimeException e) {
            return Finding.of(backend, Failure.of(e));
        }
    }

    private static List<String> named(List<Finding> findings, State state) {
        return findings.stream()
                .filter(finding -> finding.state() == state)
                .map(finding -> finding.backend().name())
                .toList();
    }

    private static String text(List<Finding> findings) {
        StringBuilder text = new StringBuilder("Java " + Runtime.version() + " on " + system() + ", "
                + Runtime.getRuntime().availableProcessors() + " processors\n");
        for (Finding finding : findings) {
            text.append("\n%s (%s memory): %s\n".formatted(finding.backend().name(), memory(finding), finding.state()));
            text.append(finding.detail().indent(2));
        }
        return text.toString();
    }

    private static String json(List<Finding> findings, boolean ok) {
        return Json.object(json -> {
            json.writeBooleanField("ok", ok);
            json.writeStringField("java", Runtime.version().toString());
            json.writeStringField("system", system());
            json.writeNumberField("processors", Runtime.getRuntime().availableProcessors());
            json.writeArrayFieldStart("backends");
            for (Finding finding : findings) {
                json.writeStartObject();
                json.writeStringField("name", finding.backend().name());
                json.writeStringField("memory", memory(finding));
                json.writeBooleanField("usable", finding.state() == State.USABLE);
                json.writeStringField("state", finding.state().toString());
                json.writeStringField("detail", finding.detail());
                json.writeEndObject();
            }
            json.writeEndArray();
        });
    }

    private static String system() {
        return System.getProperty("os.name") + " " + System.getProperty("os.arch");
    }

    private static String memory(Finding finding) {
        return finding.backend().kind().name().toLowerCase(Locale.ROOT);
    }

    /** Keeps the ranks' results for the report. */
    private record Transcript(Output screen, StringJoiner results) implements Output {
        @Override
        public synchronized void result(String text) {
            results.add(text);
        }

        @Override
        public void note(String text) {
            screen.note(text);
        }

        @Override
        public void progress(String activity) {}
    }
}
