package dev.muster.cli.internal.rehearse;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.cli.internal.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code muster rehearse --model} on the example checkpoint, which knows some lines by heart. */
class CheckpointRehearsalTest {
    private static final Path TINY_LLAMA = Path.of(System.getProperty("muster.root"), "examples/models/tiny-llama");
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String ONE_RANK = "cluster: {world_size: 1}";

    @TempDir
    Path directory;

    @Test
    @Tag("thorough")
    void processesGenerateTheLineThatTheModelLearnt() throws IOException {
        assertGenerates("{cluster: {world_size: 4}, parallelism: {pp: 2}}", "");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "version: 1",
                "{cluster: {world_size: 8}, parallelism: {attention: {tp: 8, dcp: 2}}}",
                "{cluster: {world_size: 6}, parallelism: {attention: {tp: 2, dp: 3}, dense: {tp: 3}}}"
            })
    void everyLayoutGeneratesTheSameLine(String yaml) throws IOException {
        assertGenerates(yaml, " --threads");
    }

    private void assertGenerates(String yaml, String flags) throws IOException {
        Outcome outcome = rehearse(yaml, TINY_LLAMA, "--prompt-ids [1,72,101] --tokens 20 --json" + flags);

        assertThat(outcome.status()).as(outcome.err()).isZero();
        assertThat(outcome.json().get("tokens").valueStream().map(JsonNode::asInt))
                .containsExactlyElementsOf(
                        "llo from every rank.".chars().boxed().toList());
        assertThat(outcome.json().get("rows").asInt()).isGreaterThanOrEqualTo(20);
    }

    @Test
    void theTextHasTheTokens() throws IOException {
        assertThat(rehearse(ONE_RANK, TINY_LLAMA, "--prompt-ids 1,72 --tokens 3 --threads")
                        .out())
                .contains("Tokens: 101,108,108\n", "OK: ");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --prompt-ids 1,256 | '256', but the model's token ids are 0 to 255
            --prompt-ids 1,-2  | '-2'
            --prompt-ids Hello | 'Hello'
            --prompt-ids []    | at least one token id
            --tokens 0         | at least 1
            --tokens 256       | max_position_embeddings of 256
            """, quoteCharacter = '"')
    void badFlagsAreRefused(String flags, String message) throws IOException {
        assertRefused(rehearse(ONE_RANK, TINY_LLAMA, flags), message);
    }

    @Test
    void aPromptNeedsAModel() throws IOException {
        assertRefused(Outcome.of(Map.of(), "rehearse " + file(ONE_RANK) + " --tokens 3"), "--model");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cluster: {world_size: 3}                                   | 8 query heads; tp can be 1, 2, 4 or 8
            {cluster: {world_size: 4}, parallelism: {pp: 4}}           | more stages than the model's 3 layers
            {cluster: {world_size: 2}, parallelism: {moe: {ep: 2}}}    | ep=2
            {cluster: {world_size: 2}, parallelism: {vision: {dp: 2}}} | vision.dp=2; the model has no vision encoder
            {gpu: h100, pdmux: {sm_group_num: 4}}                      | pdmux
            stages: [{name: a, process: a}]                            | pipeline of stages
            """, quoteCharacter = '"')
    void aLayoutThatCannotRunIsRefused(String yaml, String message) throws IOException {
        assertRefused(rehearse(yaml, TINY_LLAMA, "--json"), message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"model_type": "gemma2"}                                  | model_type gemma2
            {"hidden_act": "gelu"}                                    | hidden_act gelu
            {"rope_parameters": {"rope_type": "yarn", "factor": 4}}   | rope_type yarn
            {"rope_parameters": {"rope_type": "llama3", "factor": 4}} | without low_freq_factor
            {"partial_rotary_factor": 0.5}                            | partial_rotary_factor 0.5
            {"quantization_config": {"quant_method": "awq"}}          | quantization_config awq
            {"intermediate_size": 51}                                 | gate_proj.weight has the shape [50, 32]
            {"tie_word_embeddings": false}                            | lm_head.weight is missing
            """)
    void aConfigurationThatCannotRunIsRefused(String change, String message) throws IOException {
        assertRefused(rehearse(ONE_RANK, changed(change), "--json"), message);
    }

    @Test
    void whatHasNoEffectIsWarnedOf() throws IOException {
        Outcome outcome = rehearse(
                "{cluster: {world_size: 2}, parallelism: {moe: {tp: 2}}}",
                changed("{\"num_hidden_layers\": 2}"),
                "--tokens 1 --threads");

        assertThat(outcome.status()).isZero();
        assertThat(outcome.err()).contains("moe.tp=2 has no effect", "model.layers.2.input_layernorm.weight or 8 more");
    }

    private Path changed(String change) throws IOException {
        ObjectNode config =
                (ObjectNode) JSON.readTree(TINY_LLAMA.resolve("config.json").toFile());
        JSON.writeValue(directory.resolve("config.json").toFile(), config.setAll((ObjectNode) JSON.readTree(change)));
        Files.copy(TINY_LLAMA.resolve("model.safetensors"), directory.resolve("model.safetensors"));
        return directory;
    }

    private Path file(String yaml) throws IOException {
        return Files.writeString(directory.resolve("layout.yaml"), yaml);
    }

    private Outcome rehearse(String yaml, Path model, String flags) throws IOException {
        return Outcome.of(
                Map.of("PATH", System.getenv("PATH")), "rehearse " + file(yaml) + " --model " + model + " " + flags);
    }

    private static void assertRefused(Outcome outcome, String message) {
        assertThat(outcome.status()).as(outcome.err()).isEqualTo(2);
        assertThat(outcome.out()).isEmpty();
        assertThat(outcome.err()).contains(message);
    }
}
