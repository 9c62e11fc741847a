package dev.muster.cli.internal.rehearse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.inject.Guice;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.cli.internal.launch.Output;
import dev.muster.cli.internal.rehearse.sharded.ModelContext;
import dev.muster.it.machine.Machine;
import dev.muster.mapping.Axis;
import dev.muster.memory.MemoryKind;
import dev.muster.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Checkpoints that transformers wrote give the tokens and logits that transformers gets from them, in every layout. */
@Tag("thorough")
class TransformersTest {
    private static final float TOLERANCE = 1e-4f;

    private static final List<String> DENSE_LAYOUTS = List.of(
            "1, attention: {tp: 1}",
            "4, attention: {tp: 4}",
            "4, attention: {tp: 4, dcp: 2}",
            "4, attention: {tp: 4, dcp: 4}",
            "4, pp: 2, attention: {tp: 2}",
            "3, pp: 3",
            "4, attention: {tp: 2, cp: 2}",
            "6, attention: {tp: 2, dp: 3}");
    private static final List<String> EXPERT_LAYOUTS = List.of(
            "4, attention: {tp: 4}, moe: {ep: 4}",
            "4, attention: {tp: 2, dp: 2}, moe: {tp: 2, ep: 2}",
            "6, pp_layers: [1, 2], attention: {tp: 1, dp: 3}, moe: {ep: 3}");

    @TempDir
    static Path checkpoints;

    private record Expected(List<Integer> prompt, List<Integer> tokens, List<float[]> logits) {}

    private record Outcome(CheckpointRun run, Deviation deviation, int replica) {}

    @BeforeAll
    static void writeCheckpoints() throws Exception {
        Path script =
                Path.of(System.getProperty("muster.root"), "integration-tests/src/test/python/write_checkpoints.py");
        Path log = checkpoints.resolve("log");
        ProcessBuilder python = new ProcessBuilder(
                        Machine.tool("transformers").resolve("bin/python").toString(),
                        script.toString(),
                        checkpoints.toString())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        python.environment().putAll(Map.of("HF_HUB_OFFLINE", "1", "OMP_NUM_THREADS", "1"));
        assertThat(python.start().waitFor()).as(Files.readString(log)).isZero();
    }

    static Stream<Arguments> cases() {
        List<String> dense = List.of("llama", "mistral", "qwen2", "qwen3");
        List<String> experts = List.of("mixtral", "qwen3_moe", "qwen3_moe-unnormalized");
        return Stream.of(
                        product(dense, DENSE_LAYOUTS),
                        product(experts, DENSE_LAYOUTS),
                        product(experts, EXPERT_LAYOUTS))
                .flatMap(Function.identity());
    }

    private static Stream<Arguments> product(List<String> names, List<String> layouts) {
        return names.stream().flatMap(name -> layouts.stream().map(layout -> Arguments.of(name, layout)));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void musterAgrees(String name, String layout, @TempDir Path directory) throws IOException {
        Path folder = checkpoints.resolve(name);
        Expected expected =
                new ObjectMapper().readValue(folder.resolve("expected.json").toFile(), Expected.class);
        String yaml = layout.replaceFirst("(\\d+), (.*)", "{cluster: {world_size: $1}, parallelism: {$2}}");
        Plan plan = Muster.plan(Files.writeString(directory.resolve("layout.yaml"), yaml));
        Generation generation = new Generation(folder, Model.read(folder), expected.prompt, expected.tokens.size());
        assertThat(CheckpointSupport.check(plan, generation)).isEmpty();

        List<Outcome> outcomes = Simulation.of(plan).call(rank -> generate(rank, generation));

        assertThat(outcomes)
                .allSatisfy(outcome -> assertThat(outcome.deviation.error()).isLessThan(TOLERANCE));
        List<CheckpointRun> replica = outcomes.stream()
                .filter(outcome -> outcome.replica == 0)
                .map(Outcome::run)
                .toList();
        assertThat(replica).allSatisfy(run -> assertThat(run.tokens()).isEqualTo(expected.tokens));
        assertThat(replica.stream().flatMap(run -> run.logits().stream()).toList())
                .zipSatisfy(
                        expected.logits, (ours, theirs) -> assertThat(ours).containsExactly(theirs, within(TOLERANCE)));
    }

    private static Outcome generate(Rank rank, Generation generation) {
        ModelContext modelContext = Guice.createInjector(
                        new RehearsalModule(rank, MemoryKind.HOST, new TrafficMeter(), Output.NONE))
                .getInstance(ModelContext.class);
        CheckpointRun run = new CheckpointRun(generation, rank, Output.NONE);
        Deviation deviation = run.compare(run.generate(modelContext));
        return new Outcome(run, deviation, rank.mapping().index(Axis.ATTENTION_DP, rank.worldRank()));
    }
}
