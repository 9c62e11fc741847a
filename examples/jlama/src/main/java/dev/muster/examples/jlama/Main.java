package dev.muster.examples.jlama;

import com.github.tjake.jlama.model.llama.LlamaTokenizer;
import com.github.tjake.jlama.safetensors.tokenizer.Tokenizer;
import dev.muster.Driver;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.launch.LocalJob;
import dev.muster.model.Model;
import dev.muster.model.ModelException;
import dev.muster.provider.MusterException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Starts the ranks, and on each of them answers one prompt. */
@Command(
        name = "java -jar jlama.jar",
        description = "Continue a text with Jlama, on several processes.",
        mixinStandardHelpOptions = true)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class Main implements Callable<Integer> {
    @Parameters(paramLabel = "CHECKPOINT", description = "A folder with config.json, tokenizer.json and safetensors.")
    private Path folder;

    @Parameters(paramLabel = "RANKS", description = "The number of processes.")
    private int ranks;

    @Parameters(paramLabel = "PROMPT")
    private String prompt;

    @Option(
            names = "--pp",
            paramLabel = "STAGES",
            description = "Pipeline stages (default: 1). The ranks of each are tensor-parallel.")
    private int stages = 1;

    @Option(names = "--tokens", paramLabel = "N", description = "The most tokens to generate (default: 200).")
    private int mostTokens = 200;

    private final List<String> arguments;

    private Main(List<String> arguments) {
        this.arguments = arguments;
    }

    /** Runs the command. */
    public static void main(String[] args) {
        System.exit(new CommandLine(new Main(List.of(args)))
                .setExpandAtFiles(false)
                .setExecutionExceptionHandler((thrown, _, _) -> report(thrown))
                .execute(args));
    }

    private static int report(Exception thrown) throws Exception {
        if (!(thrown instanceof MusterException || thrown instanceof IllegalArgumentException)) {
            throw thrown;
        }
        System.err.println(thrown.getMessage());
        return thrown instanceof IllegalArgumentException || thrown instanceof ModelException ? 2 : 1;
    }

    @Override
    public Integer call() throws Exception {
        Model model = Model.read(folder);
        Plan plan = JlamaLimits.plan(model, ranks, stages);
        if (mostTokens < 1 || !Files.isRegularFile(folder.resolve("tokenizer.json"))) {
            throw new IllegalArgumentException(
                    mostTokens < 1 ? "--tokens must be at least 1" : folder + " has no tokenizer.json");
        }
        if (RankJvms.isRank()) {
            Muster.join(plan).run(this::answer);
            return 0;
        }
        if (!List.of("default", "linear").contains(model.rope().type())) {
            System.err.println("warning: Jlama ignores the RoPE scaling '"
                    + model.rope().type() + "', so long texts may go astray");
        }
        try (LocalJob job = LocalJob.of(plan, RankJvms.command(model, Main.class, arguments))
                .start()) {
            job.await();
        }
        return 0;
    }

    private void answer(Rank rank) throws Exception {
        RankJvms.useCores(Runtime.getRuntime().availableProcessors() / ranks);
        ShardedLlama llama = new ShardedLlama(rank, folder);
        Tokenizer tokenizer = new LlamaTokenizer(folder);
        Consumer<String> out = rank.worldRank() == 0 ? Main::print : _ -> {};

        Driver.Handler<Integer> generation = command -> {
            int[] tokens = new int[command.length / Integer.BYTES];
            ByteBuffer.wrap(command).asIntBuffer().get(tokens);
            AtomicInteger generated = new AtomicInteger();
            llama.generate(tokens, token -> {
                boolean ends = llama.config().eosTokens.contains(token);
                out.accept(ends ? "" : tokenizer.decode(token));
                return !ends && generated.incrementAndGet() < mostTokens;
            });
            return generated.get();
        };
        Driver.run(rank, 1, generation, driver -> {
            byte[] command = encode(tokenizer, llama);
            out.accept(prompt);
            driver.submit(command).get();
            out.accept("\n");
        });
    }

    private byte[] encode(Tokenizer tokenizer, ShardedLlama llama) {
        int start = llama.config().bosToken;
        int[] tokens = IntStream.concat(
                        IntStream.of(start),
                        LongStream.of(tokenizer.encode(prompt))
                                .mapToInt(Math::toIntExact)
                                .dropWhile(token -> token == start))
                .toArray();
        if (tokens.length >= llama.mostTokens()) {
            throw new IllegalArgumentException(
                    "the prompt has " + tokens.length + " tokens, but there is room for " + llama.mostTokens());
        }
        ByteBuffer command = ByteBuffer.allocate(tokens.length * Integer.BYTES);
        command.asIntBuffer().put(tokens);
        return command.array();
    }

    private static void print(String text) {
        System.out.print(text);
        System.out.flush();
    }
}
