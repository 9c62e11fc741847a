package dev.muster.examples.jlama.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.examples.jlama.RankJvms;
import dev.muster.launch.LocalJob;
import dev.muster.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Times decoding in several layouts. Each run has new JVMs, and the layouts take turns, so that drift favours none. */
@Command(
        name = "DecodeBenchmark",
        description = "Time Jlama on one process and on two ranks. It needs Linux and two cores.",
        mixinStandardHelpOptions = true)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class DecodeBenchmark implements Callable<Integer> {
    /** Four layers of Llama-3.2-1B, which in fp32 take 2 GB. */
    private static final Map<String, Object> SHAPE = Map.ofEntries(
            Map.entry("model_type", "llama"),
            Map.entry("torch_dtype", "float32"),
            Map.entry("num_hidden_layers", 4),
            Map.entry("hidden_size", 2048),
            Map.entry("intermediate_size", 8192),
            Map.entry("num_attention_heads", 32),
            Map.entry("num_key_value_heads", 8),
            Map.entry("vocab_size", 128_256),
            Map.entry("tie_word_embeddings", true),
            Map.entry("max_position_embeddings", 2048),
            Map.entry("hidden_act", "silu"),
            Map.entry("rms_norm_eps", 1e-5),
            Map.entry("bos_token_id", 1),
            Map.entry("eos_token_id", 2));

    /** A way to run the model. {@code cores} and {@code workers} are those of each rank. */
    private record Layout(String name, int ranks, int cores, int workers, boolean reduces) {}

    private static final List<Layout> LAYOUTS = List.of(
            new Layout("One process on one core", 1, 1, 2, true),
            new Layout("One process on two cores", 1, 2, 2, true),
            new Layout("Two ranks", 2, 1, 2, true),
            new Layout("Two ranks, reducing nothing", 2, 1, 2, false),
            new Layout("One process, one worker", 1, 1, 1, true),
            new Layout("Two ranks of one worker", 2, 1, 1, true));

    @Parameters(paramLabel = "CHECKPOINT", description = "A checkpoint, or a new folder for a generated one of 2 GB.")
    private Path folder;

    @Option(names = "--rounds", description = "Runs of each layout (default: 3).")
    private int rounds = 3;

    @Option(names = "--tokens", description = "Hot tokens in each run, after the first 256 (default: 40).")
    private int tokens = 40;

    private DecodeBenchmark() {}

    /** Runs the command. */
    public static void main(String[] args) {
        System.exit(new CommandLine(new DecodeBenchmark()).execute(args));
    }

    @Override
    public Integer call() throws Exception {
        if (rounds < 1 || tokens < 1) {
            System.err.println("--rounds and --tokens must be at least 1");
            return 2;
        }
        if (Files.notExists(folder)) {
            RandomCheckpoint.write(folder, SHAPE);
        }
        List<Map<Layout, TimedRank.Times>> results = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
            Map<Layout, TimedRank.Times> times = new HashMap<>();
            for (Layout layout : round % 2 == 0 ? LAYOUTS : LAYOUTS.reversed()) {
                times.put(layout, run(layout));
            }
            results.add(times);
        }

        IO.println(
                "| Layout | Cold tokens a second | Tokens a second | Over one core | Over two cores | Jlama ms | Waiting ms | Muster ms |");
        IO.println("|---".repeat(8) + "|");
        for (Layout layout : LAYOUTS) {
            Stream<ToDoubleFunction<Map<Layout, TimedRank.Times>>> columns = Stream.of(
                    round -> 1000 / of(round, layout).cold(),
                    round -> 1000 / of(round, layout).token(),
                    round -> of(round, LAYOUTS.get(0)).token()
                            / of(round, layout).token(),
                    round -> of(round, LAYOUTS.get(1)).token()
                            / of(round, layout).token(),
                    round -> of(round, layout).token() - of(round, layout).inCalls(),
                    round -> of(round, layout).inCalls() - of(round, layout).inMuster(),
                    round -> of(round, layout).inMuster());
            IO.println(columns.map(column -> String.format(
                            Locale.ROOT, "%.2f", median(results.stream().mapToDouble(column))))
                    .collect(Collectors.joining(" | ", "| " + layout.name() + " | ", " |")));
        }
        return 0;
    }

    private static TimedRank.Times of(Map<Layout, TimedRank.Times> round, Layout layout) {
        return Objects.requireNonNull(round.get(layout));
    }

    private static double median(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    private TimedRank.Times run(Layout layout) throws IOException, InterruptedException {
        List<String> arguments = List.of(folder.toString(), "" + tokens, "" + layout.workers(), "" + layout.reduces());
        LocalJob.Builder builder = LocalJob.of(
                        layout.ranks(), RankJvms.command(Model.read(folder), TimedRank.class, arguments))
                .adjust((process, rank) -> {
                    String cores = rank + "-" + (rank + layout.cores() - 1);
                    process.redirectOutput(ProcessBuilder.Redirect.PIPE)
                            .command()
                            .addAll(0, List.of("taskset", "-c", cores));
                });
        try (LocalJob job = builder.start()) {
            job.await();
            return TimedRank.Times.parse(job.process(0).inputReader(UTF_8).readLine());
        }
    }
}
