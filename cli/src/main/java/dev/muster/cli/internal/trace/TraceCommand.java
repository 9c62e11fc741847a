package dev.muster.cli.internal.trace;

import dev.muster.cli.internal.launch.Failure;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code muster trace}. */
@Command(
        name = "trace",
        description = "Merge the ranks' flight recordings into one timeline, and say who waited for whom.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class TraceCommand implements Callable<Integer> {
    private static final int MOST_ROWS = 20;

    @Spec
    private CommandSpec spec;

    @Parameters(
            arity = "1..*",
            paramLabel = "RECORDING",
            description = "The .jfr files of one run, or directories of them.")
    private List<Path> recordings;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "The timeline for Perfetto (default: trace.json).")
    private Path output = Path.of("trace.json");

    /** Creates the command for picocli to fill in. */
    public TraceCommand() {}

    @Override
    public Integer call() {
        List<Path> files = recordings.stream().flatMap(TraceCommand::filesAt).toList();
        if (String.valueOf(output.getFileName()).endsWith(".jfr")) {
            throw Failure.badInput(
                    "--output is " + output + ", but the timeline is JSON, and must not replace a recording");
        }
        List<RecordedCall> calls = files.stream()
                .flatMap(file -> RecordedCall.read(file).stream())
                .distinct()
                .toList();
        if (calls.isEmpty()) {
            throw Failure.badInput(
                    "the recordings have no calls of Muster's; start each rank with -XX:StartFlightRecording:filename=rank-%p.jfr");
        }
        checkOneRun(calls);
        Timeline timeline = Timeline.of(calls);
        List<Wait> waits = Wait.in(timeline);
        try {
            TraceFile.write(timeline, waits, output);
        } catch (IOException e) {
            throw Failure.badInput("cannot write " + output + " (" + e + ")");
        }
        print(timeline, waits, spec.commandLine().getOut());
        return ExitCode.OK;
    }

    private static Stream<Path> filesAt(Path place) {
        if (!Files.isDirectory(place)) {
            return Stream.of(place);
        }
        try (Stream<Path> entries = Files.list(place)) {
            return entries.filter(file -> file.toString().endsWith(".jfr")).sorted().toList().stream();
        } catch (IOException e) {
            throw Failure.badInput("cannot list " + place + " (" + e + ")");
        }
    }

    /** Groups are numbered anew in each run, so a rank that has made one call twice has run twice. */
    private static void checkOneRun(List<RecordedCall> calls) {
        Set<List<Object>> seen = new HashSet<>();
        for (RecordedCall call : calls) {
            if (call.isCollective() && !seen.add(List.of(call.rank(), call.groupId(), call.sequence()))) {
                throw Failure.badInput("rank " + call.rank() + " has call " + call.sequence() + " of group '"
                        + call.group() + "' twice, so the recordings are of several runs; give those of one");
            }
        }
    }

    private void print(Timeline timeline, List<Wait> waits, PrintWriter out) {
        record Pair(int rank, int forRank) {}
        out.printf(
                Locale.ROOT,
                "%,d calls of %d ranks are in %s, which https://ui.perfetto.dev opens.%n",
                timeline.calls().size(),
                timeline.shifts().size(),
                output);
        timeline.shifts().forEach((rank, nanos) -> {
            if (nanos != 0) {
                out.printf(Locale.ROOT, "The clock of rank %d was moved by %+.3f ms.%n", rank, nanos / 1e6);
            }
        });
        List<List<Wait>> byPair = waits.stream()
                .collect(Collectors.groupingBy(wait -> new Pair(wait.call().rank(), wait.forRank())))
                .values()
                .stream()
                .sorted(Comparator.comparingLong(TraceCommand::totalNanos).reversed())
                .toList();
        out.printf("%nrank  waited for   calls    total ms  longest ms  in%n");
        for (List<Wait> pair : byPair.subList(0, Math.min(MOST_ROWS, byPair.size()))) {
            Wait longest = Collections.max(pair, Comparator.comparingLong(Wait::nanos));
            RecordedCall call = longest.call();
            out.printf(
                    Locale.ROOT,
                    "%4d  %10d  %6d  %10.3f  %10.3f  %s #%d %s%s%n",
                    call.rank(),
                    longest.forRank(),
                    pair.size(),
                    totalNanos(pair) / 1e6,
                    longest.nanos() / 1e6,
                    call.group(),
                    call.sequence(),
                    call.operation(),
                    call.label().isEmpty() ? "" : " (" + call.label() + ")");
        }
        if (byPair.size() > MOST_ROWS) {
            out.printf("and %d more pairs of ranks%n", byPair.size() - MOST_ROWS);
        }
    }

    private static long totalNanos(List<Wait> waits) {
        return waits.stream().mapToLong(Wait::nanos).sum();
    }
}
