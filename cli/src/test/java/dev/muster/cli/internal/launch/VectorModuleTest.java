package dev.muster.cli.internal.launch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.internal.Outcome;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

class VectorModuleTest {
    /** The doctor's ranks say whether they have vectors, and here another command is their launcher. */
    @Test
    void aRankOfALauncherHasVectorsAndPrintsNoWarning() throws Exception {
        String launch =
                Path.of(System.getProperty("muster.root"), "scripts/launch").toString();
        ProcessBuilder job = new ProcessBuilder(Outcome.commandLine(
                "run", "--ranks", "2", "--", launch, System.getProperty("java.class.path"), "doctor"));
        job.environment().putAll(Map.of("MUSTER_JDK_PATH", System.getProperty("java.home"), "MUSTER_VECTORS", "1"));
        Outcome outcome = Outcome.of(job.start());
        assertThat(outcome.err()).isEmpty();
        assertThat(outcome.out())
                .containsOnlyOnce("cpu (host memory): usable")
                .contains("-bit vectors", "tcp (host memory): usable", "wrong (host memory): unavailable");
        assertThat(outcome.status()).isZero();
    }
}
