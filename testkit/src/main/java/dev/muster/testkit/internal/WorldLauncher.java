package dev.muster.testkit.internal;

import dev.muster.JoinOptions;
import dev.muster.Simulation;
import java.nio.file.Path;
import java.util.function.IntFunction;

/**
 * Where the ranks of one rule run. As processes, each of them runs the whole of the rule's code and acts as one rank in
 * each of its worlds. So that code asks for the same worlds and paths in the same order everywhere, and its ranks share
 * nothing but {@link FileCounter}s.
 */
public abstract class WorldLauncher {
    private final Path directory;
    private int paths;

    WorldLauncher(Path directory) {
        this.directory = directory;
    }

    /** Returns a venue whose ranks are threads of this JVM, and which keeps its files in an empty directory. */
    public static WorldLauncher ofThreads(Path directory) {
        return new WorldLauncher(directory) {
            @Override
            void run(int size, IntFunction<JoinOptions> options, Simulation.Action action) {
                Simulation.of(size).with(options).run(action);
            }

            @Override
            void die() {
                throw new IllegalStateException("only a rank that is a process can be killed");
            }
        };
    }

    /** Runs an action on each rank of a new world, and returns when all have closed. */
    abstract void run(int size, IntFunction<JoinOptions> options, Simulation.Action action);

    /** Has the calling rank's process killed, and does not return. */
    abstract void die() throws InterruptedException;

    /** Returns a path at which there is no file yet. */
    final Path newPath() {
        return directory.resolve(String.valueOf(paths++));
    }
}
