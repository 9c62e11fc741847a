package dev.muster.cli.internal.bench;

import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.launch.Invocation;
import dev.muster.cli.internal.launch.Launch;
import dev.muster.cli.internal.launch.LaunchOptions;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code muster bench}. */
@Command(
        name = "bench",
        description = "Time a collective and check its results, with the flags of nccl-tests.",
        modelTransformer = NcclTestsFlags.class)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class BenchCommand implements Callable<Integer> {
    private static final int DEFAULT_RANKS = 2;

    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "OP",
            description = "allreduce, reduce, broadcast, allgather, reducescatter, alltoall, gather, scatter, sendrecv"
                    + " or barrier.")
    private String operationName;

    @Option(names = "--ranks", paramLabel = "N", description = "The number of ranks (default: the launcher's, else 2).")
    private @Nullable Integer ranks;

    /** The spelling of {@code --timeout} in nccl-tests, where 0 is the default. */
    @Option(names = "-T", hidden = true)
    private int timeoutSeconds;

    @Mixin
    private SweepOptions sweepOptions;

    @Mixin
    private TimingOptions methodOptions;

    @Option(
            names = "--lanes",
            paramLabel = "L",
            description = "Split a large call into L lanes; 0 lets the backend choose.")
    private @Nullable Integer lanes;

    @Option(names = "--lane-threads", paramLabel = "T", description = "Extra threads of each rank that run lanes.")
    private @Nullable Integer laneThreads;

    @Option(
            names = "--algorithm",
            paramLabel = "NAME",
            description = "Run this algorithm wherever it applies (default: MUSTER_ALGORITHM, else Muster's choice).")
    private @Nullable String algorithm;

    @Option(names = "--bind", description = "Bind each process to cores of its own.")
    private boolean bind;

    @Mixin
    private LaunchOptions launchOptions;

    /** Creates the command for picocli to fill in. */
    public BenchCommand() {}

    @Override
    public Integer call() throws InterruptedException {
        BenchOperation operation = ChoiceNames.operation(operationName);
        Launch launch = launchOptions.launch();
        MemoryKind kind = launchOptions.kind();
        int size = ranks != null
                ? NumberArguments.atLeast("--ranks", ranks, 1)
                : launch.givenWorldSize().orElse(DEFAULT_RANKS);
        NcclTestsFlags.check(spec);
        if (NumberArguments.atLeast("-T", timeoutSeconds, 0) > 0) {
            if (spec.commandLine().getParseResult().hasMatchedOption("--timeout")) {
                throw Failure.badInput("-T means --timeout; give one of them");
            }
            launch.options().timeout(Duration.ofSeconds(timeoutSeconds));
        }
        launch.check(size);
        YaliVariables yali =
                operation == BenchOperation.ALLREDUCE ? YaliVariables.read(Invocation.of(spec)) : YaliVariables.UNSET;
        Sweep sweep = sweepOptions.sweep(operation, size, yali);
        TimingMethod method = methodOptions.method(kind);
        checkSuits(kind, method);
        if (lanes != null) {
            set(launch, "--lanes", Setting.LANES, lanes);
        } else {
            yali.lanes().ifPresent(count -> set(launch, YaliVariables.LANES, Setting.LANES, count));
        }
        if (laneThreads != null) {
            set(launch, "--lane-threads", Setting.LANE_THREADS, laneThreads);
        }
        if (algorithm != null) {
            launch.options().set(CollectiveAlgorithm.REQUESTED, algorithm);
        }
        if (bind) {
            launch.bind();
        }
        Settings settings = launch.options().build().settings();
        return launch.run(size, (rank, output) -> {
            BenchConditions conditions = new BenchConditions(
                    operation,
                    rank.world(kind).backend(),
                    size,
                    launchOptions.threads(),
                    method,
                    settings.get(Setting.LANES).orElse(0),
                    settings.get(Setting.LANE_THREADS).orElse(0));
            BenchReport report =
                    launchOptions.json() ? new JsonReport(conditions, output) : new TextReport(conditions, output);
            Benchmark benchmark = new Benchmark(rank, kind, sweep, method, output);
            if (algorithm != null) {
                benchmark.checkApplies(algorithm);
            }
            benchmark.run(report);
        });
    }

    private static void checkSuits(MemoryKind kind, TimingMethod method) {
        if (kind != MemoryKind.HOST && (method.touch() || method.memory() == BufferOrigin.HEAP)) {
            throw Failure.badInput((method.touch() ? "--touch" : "--memory heap")
                    + " is for host memory, but the backend moves " + kind + " memory; leave it out");
        }
    }

    private static void set(Launch launch, String source, Setting<Integer> setting, int value) {
        try {
            launch.options().set(setting, value);
        } catch (IllegalArgumentException e) {
            throw Failure.badInput(String.valueOf(e.getMessage()).replace(setting.variable(), source));
        }
    }
}
