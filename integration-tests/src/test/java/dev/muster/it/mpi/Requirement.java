package dev.muster.it.mpi;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

/** Something outside the build that a test needs. */
public final class Requirement {
    private Requirement() {}

    /** Skips the test if it is not met, or fails it under {@code -Dmuster.require.NAME=true}. */
    public static void check(String name, boolean met, String lack) {
        if (!met) {
            var _ = Boolean.getBoolean("muster.require." + name) ? fail(lack) : abort(lack);
        }
    }
}
