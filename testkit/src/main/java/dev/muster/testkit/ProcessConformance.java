package dev.muster.testkit;

import dev.muster.collective.Capabilities.Property;
import dev.muster.testkit.internal.FailureRules;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * The whole of {@link CollectiveConformance}, with each rank a JVM of its own on the test's class path.
 *
 * <p>As many processes as the largest of {@link #worldSizes} serve all rules, and are replaced if one fails. A smaller
 * world is a join of the first few. The test of a death has processes of its own, and is skipped under a launcher,
 * which would end them all. Each process makes its own instance of the subclass, with the constructor that has no
 * parameters, and gets the system properties that start with {@code muster.}.
 *
 * <p>The methods declared here run in the test's JVM, which never asks for the provider and so loads none of its
 * libraries. Tests and lifecycle methods that the subclass adds run there too, and only there.
 */
@ExtendWith(ProcessConformanceExtension.class)
@SuppressWarnings("exports") // Only JUnit needs the extension.
public abstract class ProcessConformance extends CollectiveConformance {
    /** For subclasses. */
    protected ProcessConformance() {}

    /** Returns 1, 2 and 3 by default, which is enough for every rule. */
    @Override
    protected Set<Integer> worldSizes() {
        return Set.of(1, 2, 3);
    }

    /**
     * Returns the words to put before one {@code java} command in order to start all processes, such as
     * {@code mpirun -n 3}. The launcher has to give them what a plain {@link dev.muster.Muster#join()} needs: their
     * ranks and a rendezvous. By default there are no words, and the suite starts each process itself.
     */
    protected List<String> launcher(int processes) {
        return List.of();
    }

    /** Returns options for a rank's JVM. Under a launcher, all get those of rank 0. */
    protected List<String> jvmOptions(int rank) {
        return List.of();
    }

    /** Changes the variables that a rank's process would inherit. A launcher gets those of rank 0. */
    protected void environment(Map<String, String> variables, int rank) {}

    /** Checks all that a rank's process printed, once it has ended after the last rule. A launcher counts as rank 0. */
    protected void checkOutput(String output, int rank) {}

    @Test
    @DisplayName("Rule 25: DEATH_DETECTION reports a process that was killed")
    final void rule25Death() {
        assumeDeclared(Property.DEATH_DETECTION);
        new FailureRules(worlds()).death();
    }
}
