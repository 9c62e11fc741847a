package dev.muster.examples.jlama;

import com.github.tjake.jlama.util.PhysicalCoreExecutor;
import dev.muster.JoinOptions;
import dev.muster.launch.LocalJob;
import dev.muster.model.Model;
import java.util.ArrayList;
import java.util.List;

/** How the JVM of a rank is started and set up for Jlama. */
public final class RankJvms {
    private RankJvms() {}

    /** Returns whether this JVM is a rank, and not the one that starts them. */
    public static boolean isRank() {
        return JoinOptions.defaults().worldSize().isPresent();
    }

    /** Returns the command that runs a class as a rank. Jlama's tensors are direct buffers, so those get no limit. */
    public static List<String> command(Model model, Class<?> main, List<String> arguments) {
        List<String> options = new ArrayList<>(List.of(
                "--add-modules=jdk.incubator.vector",
                "--sun-misc-unsafe-memory-access=allow",
                "-XX:MaxDirectMemorySize=1024g",
                "-Djdk.incubator.vector.VECTOR_ACCESS_OOB_CHECK=0"));
        JlamaLimits.vectorByteLimit(model).ifPresent(bytes -> options.add("-XX:MaxVectorSize=" + bytes));
        return LocalJob.javaCommand(options, main, arguments);
    }

    /**
     * Gives Jlama a worker for each of this rank's cores, but at least two. With one worker, Jlama multiplies a matrix one
     * row at a time, which takes about twice as long even on a single core.
     */
    public static void useCores(int cores) {
        PhysicalCoreExecutor.overrideThreadCount(Math.max(2, cores));
    }
}
