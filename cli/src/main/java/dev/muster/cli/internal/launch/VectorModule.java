package dev.muster.cli.internal.launch;

import java.io.PrintWriter;

/**
 * Gives this JVM the Vector API without the warning that {@code --add-modules} prints, and no flag turns off.
 *
 * <p>The JDK loads modules of its own after start-up through an internal method, which the {@code muster} script opens
 * to the command where it is itself a rank. A relaunch would not do, since MPICH's ranks inherit a descriptor that a
 * child JVM would lose.
 */
public final class VectorModule {
    private static final String LOADER_PACKAGE = "jdk.internal.module";

    private VectorModule() {}

    /** Loads the module if the JVM was started with the right to. Reductions are otherwise scalar. */
    public static void loadIfAllowed(PrintWriter err) {
        if (Object.class.getModule().isExported(LOADER_PACKAGE, VectorModule.class.getModule())) {
            try {
                Class.forName(LOADER_PACKAGE + ".Modules")
                        .getMethod("loadModule", String.class)
                        .invoke(null, "jdk.incubator.vector");
            } catch (ReflectiveOperationException e) {
                err.println("reductions are scalar, since this JDK does not load the Vector API late (" + e
                        + "); put --add-modules=jdk.incubator.vector in MUSTER_JAVA_OPTS");
            }
        }
    }
}
