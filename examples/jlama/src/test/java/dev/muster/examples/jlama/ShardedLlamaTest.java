package dev.muster.examples.jlama;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.github.tjake.jlama.model.AbstractModel;
import com.github.tjake.jlama.model.ModelSupport;
import com.github.tjake.jlama.safetensors.DType;
import com.github.tjake.jlama.tensor.AbstractTensor;
import com.github.tjake.jlama.tensor.KvBufferCache;
import dev.muster.Simulation;
import dev.muster.examples.jlama.bench.RandomCheckpoint;
import dev.muster.launch.LocalJob;
import dev.muster.model.Model;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShardedLlamaTest {
    private static final int[] PROMPT = {1, 100, 105, 110, 98};
    private static final int TOKENS = 24;

    @TempDir
    static Path folder;

    private static List<Integer> jlamasOwnTokens;

    /** The MLP's 208 columns are whole vectors, as Jlama needs them, but a quarter of them is not. */
    @BeforeAll
    static void generateWithJlamaAlone() throws IOException {
        RandomCheckpoint.write(
                folder,
                Map.ofEntries(
                        Map.entry("model_type", "llama"),
                        Map.entry("torch_dtype", "float32"),
                        Map.entry("num_hidden_layers", 4),
                        Map.entry("hidden_size", 128),
                        Map.entry("intermediate_size", 208),
                        Map.entry("num_attention_heads", 8),
                        Map.entry("num_key_value_heads", 4),
                        Map.entry("vocab_size", 1001),
                        Map.entry("tie_word_embeddings", false),
                        Map.entry("max_position_embeddings", 128),
                        Map.entry("hidden_act", "silu"),
                        Map.entry("rms_norm_eps", 1e-5),
                        Map.entry("bos_token_id", 1),
                        Map.entry("eos_token_id", 2)));
        jlamasOwnTokens = new ArrayList<>();
        AbstractModel jlama = ModelSupport.loadModel(folder.toFile(), DType.F32, DType.F32);
        try (KvBufferCache cache = new KvBufferCache(jlama)) {
            KvBufferCache.KvBuffer sequence = cache.getEphemeralKvBuffer();
            int next = 0;
            for (int position = 0; jlamasOwnTokens.size() < TOKENS; position++) {
                int token = position < PROMPT.length ? PROMPT[position] : next;
                try (AbstractTensor<?, ?> output = jlama.forward(token, position, sequence, Optional.empty());
                        AbstractTensor<?, ?> logits = jlama.makeDenseTensor(1001)) {
                    next = jlama.sample(output, 0, 0, logits);
                }
                if (position >= PROMPT.length - 1) {
                    jlamasOwnTokens.add(next);
                }
            }
        }
        assertThat(Set.copyOf(jlamasOwnTokens)).hasSizeGreaterThan(TOKENS / 4);
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "2, 1", "4, 1", "2, 2", "4, 2", "4, 4"})
    void everyLayoutGivesJlamasOwnTokensOnEveryRank(int ranks, int stages) {
        List<List<Integer>> tokens = Simulation.of(JlamaLimits.plan(Model.read(folder), ranks, stages))
                .call(rank -> {
                    List<Integer> own = new ArrayList<>();
                    new ShardedLlama(rank, folder).generate(PROMPT, token -> own.add(token) && own.size() < TOKENS);
                    return own;
                });

        assertThat(tokens).containsOnly(jlamasOwnTokens);
    }

    @ParameterizedTest
    @CsvSource({"8, 1, would split a head", "3, 3, would drop layers", "3, 2, do not divide"})
    void aLayoutThatJlamaWouldGetWrongIsRefused(int ranks, int stages, String reason) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> JlamaLimits.plan(Model.read(folder), ranks, stages))
                .withMessageContaining(reason);
    }

    @Test
    void theCommandStreamsTheSameTextFromProcessesInAnyLayout() throws Exception {
        String alone = run("1");

        assertThat(alone).startsWith("abc").hasSizeGreaterThan(12).isEqualTo(run("4", "--pp", "2"));
    }

    private static String run(String ranks, String... options) throws Exception {
        List<String> arguments = new ArrayList<>(List.of(folder.toString(), ranks, "abc", "--tokens", "8"));
        arguments.addAll(List.of(options));
        Process process = new ProcessBuilder(LocalJob.javaCommand(List.of(), Main.class, arguments))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String text = process.inputReader(UTF_8).readAllAsString();
        assertThat(process.waitFor()).isZero();
        return text;
    }
}
