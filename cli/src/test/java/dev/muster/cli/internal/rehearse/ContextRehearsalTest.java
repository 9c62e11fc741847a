package dev.muster.cli.internal.rehearse;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The convolution and the scan layer, which a rehearsal has when cp is above 1. */
class ContextRehearsalTest {
    /** With these, no other layer makes the calls that carry the halo and the scan. */
    private static final String DISTINCT_CALLS = "halo_impl: p2p, allgather_impl: list";

    @TempDir
    Path directory;

    @Test
    void processesHonourThePlanAndSayWhichKernelRan() throws IOException {
        RehearsalOutcome run =
                RehearsalOutcome.of(deployment(2, "scan_backend: triton, triton_block_fusion: true, halo_impl: p2p"));

        assertThat(run.status()).as(run.err()).isZero();
        assertThat(run.out())
                .containsPattern("scan kernel: aparapi \\((OpenCL on |Aparapi's thread pool)")
                .contains("allgather_impl collective, halo_impl p2p, block_fusion true");
    }

    @Test
    void variablesSettleWhatThePlanLeavesOpen() throws IOException {
        RehearsalOutcome run =
                RehearsalOutcome.of(Map.of("CP_ALLGATHER_IMPL", "p2p"), deployment(5, ""), "--threads", "--json");

        assertThat(run.status()).as(run.err()).isZero();
        JsonNode use = run.json().get("context_parallel").get(0);
        assertThat(use.get("allgather_impl").asText()).isEqualTo("p2p");
        assertThat(use.get("scan_kernel").asText()).endsWith("-bit vectors");
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 5})
    void onADeviceTheEngineScansAroundTheExchange(int cp) throws IOException {
        RehearsalOutcome run =
                RehearsalOutcome.of(deployment(cp, DISTINCT_CALLS), "--threads", "--backend", "stand-in");

        assertThat(run.status()).as(run.err()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"exchange", "broadcast"})
    void aWrongHaloOrScanExchangeFails(String operation) throws IOException {
        Path file = deployment(3, DISTINCT_CALLS);
        String[] flags = {"--threads", "--backend", "corrupting"};

        RehearsalOutcome wrong =
                RehearsalOutcome.of(Map.of("WRONG_CALLS", "attention.cp " + operation + " fp32"), file, flags);

        assertThat(RehearsalOutcome.of(file, flags).status()).isZero();
        assertThat(wrong.status()).isEqualTo(1);
        assertThat(wrong.err()).contains("differs from the unsharded model");
    }

    private Path deployment(int cp, String settings) throws IOException {
        return RehearsalOutcome.file(directory, """
                cluster: {world_size: %d}
                parallelism: {attention: {cp: %d}}
                context_parallel: {%s}
                """.formatted(cp, cp, settings));
    }
}
