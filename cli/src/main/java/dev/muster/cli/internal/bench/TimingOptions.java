package dev.muster.cli.internal.bench;

import dev.muster.cli.internal.launch.Failure;
import dev.muster.memory.MemoryKind;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say how to measure; a picocli mixin. */
final class TimingOptions {
    @Option(
            names = {"-n", "--iters"},
            paramLabel = "N",
            description = "Timed calls at each size (default: 128M worth, from 5 to 10000).")
    private @Nullable Integer iterations;

    @Option(
            names = {"-w", "--warmup_iters"},
            paramLabel = "N",
            description = "Calls before the timed ones (default: 5).")
    private int warmups = 5;

    @Option(
            names = {"-c", "--check"},
            paramLabel = "N",
            description = "Checked calls at each size (default: 1).")
    private int checks = 1;

    @Option(
            names = {"-a", "--average"},
            paramLabel = "0-3",
            description = "Report rank 0's time (0), or the ranks' mean (1, default), least (2) or greatest (3).")
    private String average = "1";

    @Option(
            names = {"-z", "--blocking"},
            paramLabel = "0-3",
            description = "After each call, do nothing (0, default), wait for it (2), or also meet the other ranks at a"
                    + " barrier that is timed (1) or not (3).")
    private String blocking = "0";

    @Option(
            names = {"-N", "--run_cycles"},
            paramLabel = "N",
            description = "Go through the sizes N times (default: 1).")
    private int cycles = 1;

    @Option(
            names = {"-R", "--local_register"},
            paramLabel = "0-1",
            description = "On a GPU, leave the buffers unregistered (0) or register them (1, default).")
    private @Nullable Integer register;

    @Option(
            names = "--percentile",
            paramLabel = "P",
            description = "Time each iteration apart, and report this percentile in place of the mean.")
    private @Nullable Double percentile;

    @Option(
            names = "--jit-warmup",
            paramLabel = "SECONDS",
            description = "Before each type and reduction, make calls until the JIT compiler rests, but for no longer"
                    + " than this (default: 5).")
    private double jitSeconds = 5;

    @Option(
            names = "--cold",
            paramLabel = "SECONDS",
            description =
                    "First idle this long, as an engine that loads its weights does, and time calls 20 to 300 of each size before any warming up by bench.")
    private @Nullable Double coldSeconds;

    @Option(
            names = "--touch",
            description = "In each timed iteration, also write every cache line of the input and read every cache"
                    + " line of the output.")
    private boolean touch;

    @Option(
            names = "--memory",
            paramLabel = "KIND",
            description = "muster (default) for Muster's buffers, heap for a float[], or native for foreign segments.")
    private @Nullable String memory;

    TimingMethod method(MemoryKind kind) {
        if (cycles == 0) {
            throw Failure.badInput(
                    "-N is 0, which means no end, but bench reports when it ends; give a number of cycles");
        }
        if (!(jitSeconds >= 0)) {
            throw Failure.badInput("--jit-warmup is " + jitSeconds + ", but must be 0 or more seconds");
        }
        if (coldSeconds != null && !(coldSeconds >= 0)) {
            throw Failure.badInput("--cold is " + coldSeconds + ", but must be 0 or more seconds");
        }
        if (coldSeconds != null && touch) {
            throw Failure.badInput(
                    "--cold times the calls alone, since the loops of --touch would be cold too; give one of them");
        }
        if (percentile != null && !(percentile > 0 && percentile <= 100)) {
            throw Failure.badInput("--percentile is " + percentile + ", but must be above 0 and at most 100");
        }
        return new TimingMethod(
                iterations == null ? OptionalInt.empty() : OptionalInt.of(NumberArguments.atLeast("-n", iterations, 1)),
                NumberArguments.atLeast("-w", warmups, 0),
                NumberArguments.atLeast("-c", checks, 0),
                TimingMethod.Summary.ofFlag((int) NumberArguments.whole("-a", average, 0, 3)),
                TimingMethod.Blocking.ofFlag((int) NumberArguments.whole("-z", blocking, 0, 3)),
                NumberArguments.atLeast("-N", cycles, 1),
                percentile == null ? OptionalDouble.empty() : OptionalDouble.of(percentile),
                Duration.ofNanos((long) (jitSeconds * 1e9)),
                Optional.ofNullable(coldSeconds).map(seconds -> Duration.ofNanos((long) (seconds * 1e9))),
                touch,
                memory(kind));
    }

    /** Host buffers are never registered, so there {@code -R} changes nothing. */
    private BufferOrigin memory(MemoryKind kind) {
        if (register != null && register != 0 && register != 1) {
            throw Failure.badInput("-R is " + register + ", but must be 0 or 1; Muster has no symmetric windows");
        }
        if (register == null || kind == MemoryKind.HOST) {
            return memory == null ? BufferOrigin.MUSTER : ChoiceNames.memory(memory);
        }
        BufferOrigin implied = register == 1 ? BufferOrigin.MUSTER : BufferOrigin.NATIVE;
        if (memory != null && ChoiceNames.memory(memory) != implied) {
            throw Failure.badInput(
                    "-R " + register + " means --memory " + ChoiceNames.of(implied) + "; give one of them");
        }
        return implied;
    }
}
