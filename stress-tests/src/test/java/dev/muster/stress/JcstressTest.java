package dev.muster.stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs jcstress: briefly, or with the options in the property {@code muster.jcstress}. */
@Tag("thorough")
class JcstressTest {
    /** One JVM for each test, where jcstress would otherwise try every pairing of interpreter and compilers. */
    private static final String BRIEF = "-f 1 -fsm 1 -iters 3 -time 500 -sc false -jvmArgs -XX:+UseSerialGC";

    /** A state holds a control file, so few are made at once. */
    private static final String ALWAYS = "-v -af NONE -pth false -strideSize 16 -strideCount 4";

    /** On a busy machine the two actors may not run at the same time for a whole run. */
    private static final int MOST_RUNS_TO_CATCH = 10;

    @TempDir
    Path directory;

    private record Run(int status, String output) {}

    @BeforeAll
    static void needsACoreForEachActor() {
        assumeTrue(Runtime.getRuntime().availableProcessors() >= 2, "jcstress needs two cores");
    }

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // The property may ask for any length, and jcstress ends stuck tests.
    void noForbiddenOutcomeIsSeen() throws Exception {
        Run run = jcstress("Calls|AbandonedCall.(Collective|Receive)", System.getProperty("muster.jcstress", BRIEF));

        assertThat(run.status()).as(run.output()).isZero();
        assertThat(run.output())
                .contains("[OK] dev.muster.stress.Calls.BehindFlag", "[OK] dev.muster.stress.Calls.Staged")
                .contains("[OK] dev.muster.stress.Calls.Mapped", "[OK] dev.muster.stress.Calls.Exchanged")
                .contains("AbandonedCall.Collective", "AbandonedCall.Receive", "0 failed, 0 soft errs, 0 hard errs")
                .doesNotContain("[SKIPPED]");
    }

    @Test
    void aCheckBeforeTheReadIsCaught() throws Exception {
        Run run = jcstress("Weakened", BRIEF);
        for (int runs = 1; runs < MOST_RUNS_TO_CATCH && run.status() == 0; runs++) {
            run = jcstress("Weakened", BRIEF);
        }

        assertThat(run.output()).contains("Observed forbidden state: true, true");
        assertThat(run.status()).isNotZero();
    }

    private Run jcstress(String tests, String options) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "org.openjdk.jcstress.Main"));
        command.addAll(List.of("-t", tests));
        command.addAll(List.of((ALWAYS + " " + options).split("\\s+")));
        Path log = directory.resolve("output");
        Process process = new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            return new Run(process.waitFor(), Files.readString(log));
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }
}
