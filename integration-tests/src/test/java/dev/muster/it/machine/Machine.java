package dev.muster.it.machine;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What tests need from outside the build. Without it a test is skipped, or fails under {@code -Dmuster.require.tools}. */
public final class Machine {
    private Machine() {}

    public static void require(boolean present, String lack) {
        if (!present) {
            var _ = Boolean.getBoolean("muster.require.tools") ? fail(lack) : abort(lack);
        }
    }

    /** Returns the directory under which the scripts install tools. */
    public static Path cache() {
        Map<String, String> variables = System.getenv();
        return Path.of(variables.getOrDefault("XDG_CACHE_HOME", variables.get("HOME") + "/.cache"), "muster");
    }

    /** Requires what {@code scripts/tools} installs under a name, and returns its prefix. */
    public static Path tool(String name) {
        Path prefix = cache().resolve("tools").resolve(name);
        require(Files.exists(prefix.resolve(".complete")), name + " is missing; run scripts/tools " + name);
        return prefix;
    }

    /** Returns whether a command exists and ends with status 0. */
    public static boolean succeeds(List<String> command) {
        ProcessBuilder quiet =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(Redirect.DISCARD);
        try {
            return quiet.start().onExit().join().exitValue() == 0;
        } catch (IOException missing) {
            return false;
        }
    }
}
