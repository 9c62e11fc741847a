package dev.muster.cli.internal.launch;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every command that runs itself on ranks; a picocli mixin. */
public final class LaunchOptions {
    private static final Setting<String> BACKENDS = Setting.ofString("MUSTER_BACKEND");

    @Spec(Spec.Target.MIXEE)
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    private CommandSpec command;

    @Option(
            names = "--backend",
            paramLabel = "NAME",
            description = "Use this backend or fail; `muster doctor` lists them.")
    private @Nullable String backend;

    @Mixin
    @SuppressWarnings("unused") // The main command acts on it.
    private final ClassPathOption classPath = new ClassPathOption();

    @Option(names = "--threads", description = "Run the ranks as threads of one JVM, not as processes.")
    private boolean threads;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "How long joining or one call may take (default: MUSTER_TIMEOUT, else 600).")
    private @Nullable Integer timeoutSeconds;

    @Option(names = "--json", description = "Print the results as JSON.")
    private boolean json;

    /** Creates the options for picocli to fill in. */
    public LaunchOptions() {}

    /** Returns whether results are to be JSON. */
    public boolean json() {
        return json;
    }

    /** Returns whether the ranks are to be threads. */
    public boolean threads() {
        return threads;
    }

    /** Returns the backend that was asked for. */
    public Optional<CollectiveProvider> backend() {
        return Optional.ofNullable(backend).map(InstalledBackends::named);
    }

    /** Returns the kind of memory that the named backend moves, or else the host's. */
    public MemoryKind kind() {
        return backend().map(CollectiveProvider::kind).orElse(MemoryKind.HOST);
    }

    /** Returns a launch with these options, to which the command may add. */
    public Launch launch() {
        JoinOptions.Builder options =
                JoinOptions.builder().environment(Invocation.of(command).environment());
        backend().ifPresent(provider -> options.backend(provider.name()));
        checkRequestedBackends(options.build().settings());
        if (timeoutSeconds != null) {
            if (timeoutSeconds < 1) {
                throw Failure.badInput("--timeout is " + timeoutSeconds + ", but must be at least 1 second");
            }
            options.timeout(Duration.ofSeconds(timeoutSeconds));
        }
        return new Launch(command, options, threads);
    }

    /** Refused here, a backend is bad input, and no process is started for it. */
    private void checkRequestedBackends(Settings settings) {
        List<String> names = backend != null
                ? List.of(backend)
                : settings.get(BACKENDS).map(list -> List.of(list.split(","))).orElse(List.of());
        for (String name : names) {
            Availability availability = InstalledBackends.named(name.strip()).probe(settings);
            if (!availability.isAvailable()) {
                throw Failure.badInput("the backend " + name + " is unavailable: " + availability.detail());
            }
        }
    }
}
