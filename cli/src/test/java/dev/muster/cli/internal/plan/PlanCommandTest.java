package dev.muster.cli.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class PlanCommandTest {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    @TempDir
    private Path directory;

    private int plan(String deployment, String... options) throws IOException {
        Path file = Files.writeString(directory.resolve("deployment.yaml"), deployment);
        return new CommandLine(new PlanCommand())
                .setOut(new PrintWriter(out, true))
                .setErr(new PrintWriter(err, true))
                .execute(Stream.concat(Stream.of(file.toString()), Stream.of(options))
                        .toArray(String[]::new));
    }

    @Test
    void theTextShowsGroupsAndMarksWhatWasInferred() throws IOException {
        assertThat(plan("cluster: {world_size: 4, base_gpu_id: 4}\nparallelism: {dense: {tp: 2}}"))
                .isZero();

        assertThat(out.toString().lines())
                .contains(
                        "  0     0-3    4-7",
                        "  dense.tp      2             [0,1] [2,3]",
                        "  dense.dp      2 (inferred)  [0,2] [1,3]");
    }

    @Test
    void settingsOfContextParallelismAreShownInTheirOwnSpelling() throws IOException {
        String deployment = "context_parallel: {triton_block_fusion: yes, scan_backend: triton}";

        assertThat(plan(deployment)).isZero();
        assertThat(plan(deployment, "--json")).isZero();

        assertThat(out.toString())
                .contains("Context parallelism: scan_backend aparapi, block_fusion true")
                .contains("\"context_parallel\":{\"scan_backend\":\"aparapi\",\"block_fusion\":true}");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{cluster: {world_size: 1024, nnodes: 128}, parallelism: {attention: {tp: 8, cp: 2}, moe: {ep: 64}}}",
                "{cluster: {world_size: 1024}, parallelism: {attention: {tp: 32, cp: 8}}}",
                "stages: [{name: wide, tp_size: 1024}]"
            })
    void aThousandRanksFitOneScreen(String deployment) throws IOException {
        assertThat(plan(deployment)).isZero();

        assertThat(out.toString().lines()).hasSizeBetween(10, 24).allMatch(line -> line.length() <= 100);
    }

    @Test
    void theJsonHasOnlyThePartsThatWerePlanned() throws IOException {
        assertThat(plan("{gpu: a100, sm_group_num: 9}", "--gpu", "h100", "--json"))
                .isZero();

        JsonNode json = Printed.JSON.readTree(out.toString());
        assertThat(json.fieldNames()).toIterable().containsExactly("gpu", "partitions", "warnings");
        assertThat(json.at("/partitions/0/prefill_sm").asInt()).isEqualTo(132);
        assertThat(json.at("/warnings/0").asText()).contains("allows only 8");
    }

    @Test
    void thePictureIsWellFormedWhateverTheNames() throws Exception {
        Path svg = directory.resolve("plan.svg");
        assertThat(plan("""
                        stages: [{name: "<a>&]]>\\uFFFF", process: "</text>\\"", gpu: 3, gpu_memory_fraction: 0.5}]
                        gpu: h100
                        pdmux: {sm_group_num: 3}
                        """, "--svg", svg.toString())).isZero();

        assertThat(textOf(svg)).contains("<a>&]]>?", "</text>\"", "GPU 3: 0.5 of 1", "prefill 72", "decode 60");
    }

    @Test
    void thePictureOfALargeWorldShowsItsFirstNodes() throws Exception {
        Path svg = directory.resolve("plan.svg");
        assertThat(plan("cluster: {world_size: 1026, nprocs_per_node: 6}", "--svg", svg.toString()))
                .isZero();

        assertThat(textOf(svg)).contains("node 7", "The first 48 of 1026 ranks").doesNotContain("node 8");
    }

    @ParameterizedTest
    @ValueSource(strings = {"absent/plan.svg", "deployment.yaml", "."})
    void aPictureThatCannotBeWrittenIsBadInput(String target) throws IOException {
        assertThat(plan(
                        "cluster: {world_size: 2}",
                        "--svg",
                        directory.resolve(target).toString()))
                .isEqualTo(2);

        assertThat(err.toString()).startsWith("cannot write").hasLineCount(1);
        assertThat(directory.resolve("deployment.yaml")).hasContent("cluster: {world_size: 2}");
    }

    private static String textOf(Path svg) throws Exception {
        return DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(svg.toFile())
                .getDocumentElement()
                .getTextContent();
    }
}
