package dev.muster.cli.internal.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.cli.internal.Outcome;
import dev.muster.cli.internal.WrongBackend;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class DoctorCommandTest {
    /** PoCL runs the system's linker. */
    private static final String PATH = System.getenv("PATH");

    @Test
    void aBackendIsUsableOrHasItsRemedy() {
        Outcome outcome = Outcome.of(Map.of("PATH", PATH), "doctor");
        assertThat(outcome.out())
                .containsSubsequence("cpu (host memory): usable", "-bit vectors", "gave the right data")
                .containsSubsequence("tcp (host memory): usable", "loopback", "gave the right data")
                .contains("wrong (host memory): unavailable\n  it has no fault; set MUSTER_TEST_FAULT")
                .containsPattern("aparapi \\(scan kernel\\): usable\n  (OpenCL on |Aparapi's thread pool)")
                .doesNotContain("muster-job-");
        assertThat(outcome.err()).isEmpty();
        assertThat(outcome.status()).isZero();
    }

    @Test
    @Tag("thorough")
    void oneWrongBitMakesABackendBroken() throws IOException {
        Outcome outcome = Outcome.of(Map.of(WrongBackend.FAULT.variable(), "ONE_BIT"), "doctor --json");
        assertThat(backend(outcome, "cpu").get("usable").asBoolean()).isTrue();
        assertThat(backend(outcome, "wrong").get("state").asText()).isEqualTo("broken");
        assertThat(backend(outcome, "wrong").get("detail").asText()).contains("for element 262143");
        assertThat(outcome.status()).isEqualTo(1);
    }

    @Test
    void withoutSharedMemoryTheRemedyNamesTheVariable() throws IOException {
        Outcome outcome = Outcome.of(Map.of("MUSTER_SHM_DIR", "/no/such/directory"), "doctor --json");
        assertThat(backend(outcome, "cpu").get("detail").asText()).contains("/no/such/directory", "MUSTER_SHM_DIR");
        assertThat(backend(outcome, "tcp").get("state").asText()).isEqualTo("unavailable");
        assertThat(outcome.json().get("ok").asBoolean()).isFalse();
        assertThat(outcome.status()).isEqualTo(1);
    }

    /** PoCL makes a device for each of the drivers that its variable names. */
    @Test
    @Tag("thorough")
    void theOpenClDeviceIsTheOneThatTheSettingChooses() throws IOException {
        JsonNode missing = scanKernel("no such device");
        assertThat(missing.get("state").asText()).isEqualTo("unavailable");
        assertThat(missing.get("detail").asText()).startsWith("MUSTER_OPENCL_DEVICE is 'no such device'");
        assumeTrue(
                Boolean.getBoolean("muster.require.tools")
                        || missing.get("detail").asText().contains("is pthread"),
                "this test needs PoCL, from pocl-opencl-icd");

        assertThat(scanKernel("pthread").get("detail").asText()).startsWith("OpenCL on pthread");
        assertThat(scanKernel("basic").get("detail").asText()).startsWith("OpenCL on basic");
    }

    private static JsonNode scanKernel(String device) throws IOException {
        Map<String, String> variables =
                Map.of("PATH", PATH, "POCL_DEVICES", "basic pthread", "MUSTER_OPENCL_DEVICE", device);
        return Outcome.of(variables, "doctor --json").json().get("scan_kernels").get(0);
    }

    private static JsonNode backend(Outcome outcome, String name) throws IOException {
        return outcome.json()
                .get("backends")
                .valueStream()
                .filter(backend -> backend.get("name").asText().equals(name))
                .findFirst()
                .orElseThrow();
    }
}
