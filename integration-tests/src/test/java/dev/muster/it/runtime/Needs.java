package dev.muster.it.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.util.List;

/** What some tests need of the machine. */
final class Needs {
    private Needs() {}

    /** Skips the test if something is lacking, or fails it if {@code -Dmuster.require.NAME=true} forbids that. */
    static void require(String name, boolean present, String lack) {
        if (Boolean.getBoolean("muster.require." + name)) {
            assertThat(present).as(lack).isTrue();
        }
        assumeTrue(present, lack);
    }

    /** Returns whether a command exists and ends with status 0. */
    static boolean succeeds(List<String> command) throws InterruptedException {
        try {
            return new ProcessBuilder(command)
                            .redirectErrorStream(true)
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                            .start()
                            .waitFor()
                    == 0;
        } catch (IOException e) {
            return false;
        }
    }
}
