package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.it.cuda.ChildProcess.Outcome;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands with {@code --backend cuda-ipc}: on the stand-in for the driver, and without a driver that will do. */
@Tag("thorough")
class CudaCommandsTest {
    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                2 | true  | {attention: {tp: 2}, moe: {ep: 2}}
                2 | false | {attention: {cp: 2}}
                3 | true  | {attention: {dp: 3}, moe: {ep: 3}}
                3 | false | {attention: {tp: 3}}
                4 | true  | {attention: {tp: 2, cp: 2}, dense: {tp: 4}}
                4 | false | {attention: {tp: 2, dp: 2}, moe: {tp: 2, ep: 2}}
                """)
    void theRehearsalAgreesWithTheUnshardedModel(int ranks, boolean threads, String parallelism) throws Exception {
        Path file = Files.writeString(
                directory.resolve("deployment.yaml"),
                "cluster: {world_size: " + ranks + "}\nparallelism: " + parallelism);

        JsonNode verdict = json(threads, "rehearse " + file);

        assertThat(verdict.get("ok").asBoolean()).isTrue();
        assertThat(verdict.get("backend").asText()).contains("cuda-ipc");
    }

    @ParameterizedTest
    @CsvSource({"allreduce --ranks 3, false, 10", "alltoall --ranks 2 --memory native, true, 5"})
    void benchChecksItsResults(String what, boolean threads, int rows) throws Exception {
        JsonNode report = json(threads, "bench " + what + " -b 16 -e 1M -f 16 -n 1 -w 0 --jit-warmup 0");

        assertThat(report.get("backend").asText()).isEqualTo("cuda-ipc");
        assertThat(report.get("results"))
                .hasSize(rows)
                .allMatch(row -> row.get("wrong").asInt(-1) == 0);
    }

    private static JsonNode json(boolean threads, String command) throws Exception {
        String line = command + " --backend cuda-ipc --json" + (threads ? " --threads" : "");
        String output = StandIn.build().muster(line.split(" ", -1)).succeeded();
        assertThat(output).contains("stand-in: 0 violations").doesNotContain("stand-in violation", "WARNING");
        return new ObjectMapper().readTree(output.substring(output.indexOf('{')));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void theDoctorMovesDataOnOneGpuOrTwo(int gpus) throws Exception {
        assertThat(StandIn.build().with("STANDIN_GPUS", gpus).muster("doctor").succeeded())
                .containsPattern("cuda-ipc.* usable")
                .contains("CUDA 12.4, " + gpus + " GPU");
    }

    @ParameterizedTest
    @CsvSource({
        "STANDIN_VERSION, 12020, the driver is for CUDA 12.2",
        "STANDIN_GPUS, 0, CUDA_ERROR_NO_DEVICE",
        "STANDIN_GPUS, 2, sees only 2",
        "MUSTER_CUDA_DEVICES, GPU-0, must be ordinals"
    })
    void whatIsWrongIsSaid(String variable, String value, String reason) throws Exception {
        Outcome outcome = StandIn.build()
                .with(variable, value)
                .muster("bench", "barrier", "--ranks", "3", "--threads", "--backend", "cuda-ipc");

        assertThat(outcome.status()).isNotZero();
        assertThat(outcome.output()).contains(reason).doesNotContain("\tat ");
    }

    @Test
    void withoutADriverThereIsOneLineOfReasonAndNoNativeCode() throws Exception {
        assumeTrue(!Files.exists(Path.of("/proc/driver/nvidia")), "this machine has an NVIDIA driver");
        Path java = Path.of(System.getProperty("java.home"), "bin", "java");

        // Without --enable-native-access the JVM would warn of any library that was so much as tried.
        String output = ChildProcess.run(
                        java, "-cp", System.getProperty("java.class.path"), "dev.muster.cli.internal.Main", "doctor")
                .succeeded();

        assertThat(output)
                .containsPattern("cuda-ipc.* unavailable")
                .containsPattern("nccl.* unavailable")
                .doesNotContain("WARNING", "JCuda");
    }
}
