package dev.muster.cli.internal.rehearse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.muster.mapping.Axis;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WrongCollectiveTest {
    private static final String[] FLAGS = {"--threads", "--json", "--backend", "corrupting", "--timeout", "60"};

    @TempDir
    Path directory;

    /** Finds out what a rehearsal calls, on a mapping where no group has just one member, and spoils each in turn. */
    @Tag("thorough")
    @TestFactory
    Stream<DynamicTest> everyKindOfCallOnEveryGroupMatters() throws IOException {
        Path wide = RehearsalOutcome.file(directory, """
                cluster: {world_size: 8}
                parallelism: {attention: {tp: 2, cp: 2}, dense: {tp: 4}, moe: {tp: 2, ep: 2}, vision: {tp: 1}}
                """);
        Path rest = RehearsalOutcome.file(
                directory, "{cluster: {world_size: 4}, parallelism: {pp: 2, attention: {tp: 2, dcp: 2}}}");
        SortedSet<String> ofWide = callsOf(wide);
        SortedSet<String> ofRest = callsOf(rest);
        ofRest.removeAll(ofWide);

        assertThat(Stream.concat(ofWide.stream(), ofRest.stream()).map(call -> call.split(" ", -1)[0]))
                .containsAll(Stream.of(Axis.values()).map(Axis::key).toList());
        assertThat(ofWide)
                .contains("dense.tp reduce-scatter fp32", "attention.cp all-gather fp32", "moe.ep all-to-all fp32");
        return Stream.concat(
                ofWide.stream().map(call -> dynamicTest(call, () -> assertFails(wide, call))),
                ofRest.stream().map(call -> dynamicTest(call, () -> assertFails(rest, call))));
    }

    @ParameterizedTest
    @CsvSource({
        "pdmux.yaml, prefill/dense.tp all-reduce fp32, prefill step",
        "pdmux.yaml, decode/dense.tp all-reduce fp32, decode step",
        "pdmux.yaml, decode/attention.tp all-gather int32, one attention tp group",
        "pipeline.yaml, stage.thinker all-reduce fp32, stage thinker",
        "moe-8.yaml, dense.dp all-reduce int64, all-reduce on dense.dp gave rank 0",
    })
    void theFailureSaysWhere(String example, String call, String place) throws IOException {
        assertThat(assertFails(RehearsalOutcome.example(example), call).err()).contains(place);
    }

    @ParameterizedTest
    @CsvSource({
        "dense.tp all-reduce fp32, differs from the unsharded",
        "attention.dcp all-to-all fp32, differs from the unsharded",
        "pp broadcast int32, but its logits favour",
    })
    void aCheckpointsRehearsalFailsToo(String call, String problem) throws IOException {
        Path file = RehearsalOutcome.file(
                directory, "{cluster: {world_size: 4}, parallelism: {pp: 2, attention: {tp: 2, dcp: 2}}}");
        Stream<String> model = Stream.of(
                "--model", RehearsalOutcome.example("models/tiny-llama").toString(), "--tokens", "2");

        RehearsalOutcome run = RehearsalOutcome.of(
                Map.of("WRONG_CALLS", call),
                file,
                Stream.concat(Stream.of(FLAGS), model).toArray(String[]::new));

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains(problem, "of replica 0");
    }

    @Test
    void notANumberFails() throws IOException {
        RehearsalOutcome run = RehearsalOutcome.of(
                Map.of("WRONG_CALLS", "moe.tp_ep reduce-scatter fp32", "WRONG_BY", "NaN"),
                RehearsalOutcome.example("moe-8.yaml"),
                FLAGS);

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.json().get("ok").asBoolean()).isFalse();
        assertThat(run.json().get("max_relative_error").isNull()).isTrue();
        assertThat(run.err()).contains("by NaN");
    }

    private SortedSet<String> callsOf(Path file) throws IOException {
        Path log = Files.createTempFile(directory, "calls", ".txt");
        RehearsalOutcome run = RehearsalOutcome.of(Map.of("WRONG_LOG", log.toString()), file, FLAGS);
        assertThat(run.status()).as(run.err()).isZero();
        return new TreeSet<>(Files.readAllLines(log));
    }

    private static RehearsalOutcome assertFails(Path file, String call) throws IOException {
        RehearsalOutcome run = RehearsalOutcome.of(Map.of("WRONG_CALLS", call), file, FLAGS);
        assertThat(run.status()).as(run.out() + run.err()).isEqualTo(1);
        assertThat(run.out()).doesNotContain("\"ok\":true");
        assertThat(run.err()).isNotBlank();
        return run;
    }
}
