package dev.muster.cli.internal.rehearse;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.mapping.Axis;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class RehearsalTest {
    @TempDir
    Path directory;

    @Test
    @Tag("thorough")
    void theExamplePassesAsProcesses() throws IOException {
        JsonNode result = passed(RehearsalOutcome.of(RehearsalOutcome.example("moe-8.yaml"), "--json"));

        assertThat(result.get("backend").asText()).isEqualTo("cpu");
        assertThat(result.get("world_size").asInt()).isEqualTo(8);
        assertThat(result.has("tokens")).isFalse();
        assertThat(result.get("groups").fieldNames()).toIterable().doesNotContain("pp", "attention.dcp");
        for (Axis axis : EnumSet.complementOf(EnumSet.of(Axis.PP, Axis.ATTENTION_DCP))) {
            JsonNode group = result.get("groups").get(axis.key());
            assertThat(group.get("bytes").asLong()).as(axis.key()).isPositive();
            assertThat(group.get("time_us").asDouble()).as(axis.key()).isPositive();
        }
    }

    @Test
    void theTextHasTheBackendTheAxesAndTheError() throws IOException {
        RehearsalOutcome run = RehearsalOutcome.of(RehearsalOutcome.example("moe-8.yaml"), "--threads");

        assertThat(run.status()).isZero();
        assertThat(run.out())
                .startsWith("Rehearsed 8 ranks on cpu")
                .containsPattern("moe\\.ep +4 +cpu +\\d+ +[\\d,]+ +\\d+\\.\\d")
                .containsPattern("OK: .* \\d\\.\\de-0\\d in \\d+ rows");
        assertThat(run.err()).isEmpty();
    }

    static Stream<String> randomMappings() {
        Random random = new Random(8);
        int[] worlds = {2, 3, 4, 5, 6, 6, 7, 8, 9, 10, 12, 12};
        return IntStream.range(0, 2 * worlds.length).mapToObj(i -> {
            int world = worlds[i % worlds.length];
            int tp = divisor(world, random);
            int ep = divisor(world, random);
            return """
                    {cluster: {world_size: %d}, parallelism: {attention: {tp: %d, cp: %d}, dense: {tp: %d}, \
                    moe: {tp: %d, ep: %d}, vision: {tp: %d}}}""".formatted(
                            world,
                            tp,
                            divisor(world / tp, random),
                            divisor(world, random),
                            divisor(world / ep, random),
                            ep,
                            divisor(tp, random));
        });
    }

    private static int divisor(int number, Random random) {
        int[] all =
                IntStream.rangeClosed(1, number).filter(d -> number % d == 0).toArray();
        return all[random.nextInt(all.length)];
    }

    @ParameterizedTest
    @MethodSource("randomMappings")
    @ValueSource(
            strings = {
                "version: 1",
                "cluster: {world_size: 1}",
                "cluster: {nnodes: 3, nprocs_per_node: 1}",
                "{cluster: {world_size: 6}, parallelism: {attention: {tp: 2}, dense: {tp: 3}, moe: {tp: 3, ep: 2}}}",
                "{cluster: {world_size: 7}, parallelism: {attention: {cp: 7}, moe: {ep: 7}}}"
            })
    void everyMappingPasses(String yaml) throws IOException {
        passed(RehearsalOutcome.of(RehearsalOutcome.file(directory, yaml), "--threads", "--json"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            5 | pp: 5 | pp
            4 | pp_layers: [1, 1], attention: {tp: 1, dp: 2}, moe: {ep: 2} | pp
            6 | pp_layers: [40, 1, 20], attention: {cp: 2, tp: 1} | pp
            3 | attention: {tp: 3, dcp: 3} | attention.dcp
            8 | attention: {tp: 4, dcp: 2, cp: 2} | attention.dcp
            """)
    void rowsCrossThePpAndDcpGroups(int world, String parallelism, String axis) throws IOException {
        Path file = RehearsalOutcome.file(
                directory, "{cluster: {world_size: " + world + "}, parallelism: {" + parallelism + "}}");

        JsonNode group = passed(RehearsalOutcome.of(file, "--threads", "--json"))
                .get("groups")
                .get(axis);

        assertThat(group.get("calls").asInt()).as("more than the probe's two").isGreaterThan(2);
    }

    @Test
    void prefillAndDecodeTakeTurnsInEachPpStage() throws IOException {
        Path file = RehearsalOutcome.file(directory, """
                cluster: {world_size: 4}
                parallelism: {pp: 2, attention: {tp: 2, dcp: 2}}
                gpu: h100
                pdmux: {sm_group_num: 4, split_forward_token_budget: 9}
                """);

        assertThat(passed(RehearsalOutcome.of(file, "--threads", "--json"))
                        .get("groups")
                        .fieldNames())
                .toIterable()
                .contains("prefill/pp", "decode/pp", "decode/attention.dcp");
    }

    @Test
    void tooManyLayersAreBadInput() throws IOException {
        RehearsalOutcome run = RehearsalOutcome.of(
                RehearsalOutcome.file(directory, "{cluster: {world_size: 2}, parallelism: {pp_layers: [1000, 1000]}}"));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("pp_layers sum to 2000");
    }

    @Test
    void rowsMayBeInDeviceMemory() throws IOException {
        JsonNode result = passed(RehearsalOutcome.of(
                RehearsalOutcome.example("moe-8.yaml"), "--threads", "--json", "--backend", "stand-in"));

        assertThat(result.get("backend").asText()).isEqualTo("stand-in");
    }

    @Test
    void groupsAreSwitchedAsTheDecodeBatchGrows() throws IOException {
        Path file = RehearsalOutcome.file(directory, """
                cluster: {world_size: 4}
                parallelism: {attention: {tp: 2, dp: 2}, moe: {ep: 4}}
                gpu: h100
                pdmux:
                  sm_group_num: 5
                  split_forward_token_budget: 9
                  manual_divisions: [[100, 32, 2], [88, 44, 6], [64, 68, 1000000]]
                """);

        JsonNode result = passed(RehearsalOutcome.of(file, "--threads", "--json"));

        assertThat(column(result, "decode_batch")).startsWith(0, 1, 2, 6, 1_000_000);
        assertThat(column(result, "division")).startsWith(0, 1, 1, 2, 3).endsWith(3, 4);
        assertThat(column(result, "prefill_sm")).startsWith(132, 104, 104, 88, 64);
        // The busiest replicas have 9, 2 and 9 tokens.
        assertThat(column(result, "prefill_layers")).containsExactly(1, 1, 1, 3, 1, 1, 1, 0);
        assertThat(result.get("groups").fieldNames()).toIterable().contains("prefill/moe.ep", "decode/moe.ep");
    }

    @Test
    void aFileOfPartitionsAloneIsOneRank() throws IOException {
        JsonNode result = passed(RehearsalOutcome.of(
                RehearsalOutcome.file(directory, "sm_group_num: 4"), "--gpu", "a100", "--threads", "--json"));

        assertThat(column(result, "division")).containsExactly(0, 1, 2, 3);
    }

    @Test
    @Tag("thorough")
    void aPipelinesProcessesCheckEachStage() throws IOException {
        JsonNode groups = passed(RehearsalOutcome.of(RehearsalOutcome.example("pipeline.yaml"), "--json"))
                .get("groups");

        assertThat(groups.get("stage.thinker").get("size").asInt()).isEqualTo(2);
        assertThat(groups.fieldNames()).toIterable().contains("world", "stage.tokenize", "stage.talker@r1");
    }

    @Test
    void onlyStagesWithAGpuAreMultiplexed() throws IOException {
        Path file = RehearsalOutcome.file(directory, """
                stages: [{name: text, process: text}, {name: llm, tp_size: 3, gpu: [0, 1, 2]}]
                gpu: h100
                pdmux: {sm_group_num: 4}
                """);

        JsonNode result = passed(RehearsalOutcome.of(file, "--threads", "--json"));

        assertThat(result.get("groups").fieldNames())
                .toIterable()
                .contains("prefill/stage.llm", "decode/stage.llm")
                .doesNotContain("decode/stage.text");
        assertThat(column(result, "division")).containsExactly(0, 1, 2, 3);
    }

    @Test
    void aBadFileIsBadInput() throws IOException {
        RehearsalOutcome run = RehearsalOutcome.of(
                RehearsalOutcome.file(directory, "{cluster: {world_size: 8}, parallelism: {attention: {tp: 3}}}"));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.out()).isEmpty();
        assertThat(run.err()).contains("tp=3");
    }

    private static List<Integer> column(JsonNode result, String key) {
        return result.get("pdmux").findValues(key).stream().map(JsonNode::asInt).toList();
    }

    private static JsonNode passed(RehearsalOutcome run) throws IOException {
        assertThat(run.status()).as(run.err()).isZero();
        JsonNode result = run.json();
        assertThat(result.get("ok").asBoolean()).isTrue();
        // Above zero, as fp32 must be against fp64, and with room to spare.
        assertThat(result.get("max_relative_error").asDouble()).isStrictlyBetween(0.0, 2e-5);
        return result;
    }
}
