package dev.muster.cpu.internal.memory;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Removes a rank's directory if the JVM exits while the rank is open, as on SIGTERM or {@code System.exit}.
 *
 * <p>The program's own shutdown hooks may still be making calls, so the hook here deletes nothing. It hands the files to
 * {@link File#deleteOnExit}, which runs after all hooks. Handing each over when it is made would leak, since the JDK
 * never forgets a name.
 */
final class ExitCleanup implements AutoCloseable {
    private final Path directory;
    private final Path lock;
    private final Thread hook;
    private volatile boolean exiting;

    /** Registers a directory for removal at exit; {@code alsoAtExit} runs in the hook. */
    ExitCleanup(Path directory, Path lock, Runnable alsoAtExit) {
        this.directory = directory;
        this.lock = lock;
        hook = Thread.ofPlatform()
                .name("muster-exit-cleanup")
                .inheritInheritableThreadLocals(false)
                .unstarted(() -> {
                    scheduleRemoval();
                    alsoAtExit.run();
                });
        try {
            Runtime.getRuntime().addShutdownHook(hook);
        } catch (IllegalStateException alreadyExiting) {
            scheduleRemoval();
        }
    }

    /** The JDK deletes in reverse order. The lock goes last, so that the next job can finish a removal cut short. */
    private void scheduleRemoval() {
        directory.toFile().deleteOnExit();
        lock.toFile().deleteOnExit();
        exiting = true;
        File[] files = directory.toFile().listFiles();
        for (File file : files == null ? new File[0] : files) {
            file.deleteOnExit();
        }
    }

    /** Registers a file that has just been made, and that the hook may therefore have missed. */
    void add(Path file) throws IOException {
        if (exiting) {
            try {
                file.toFile().deleteOnExit();
            } catch (IllegalStateException e) {
                Files.delete(file);
                throw new IOException("the JVM is exiting", e);
            }
        }
    }

    @Override
    public void close() {
        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException alreadyExiting) {
            // The hook finds nothing left to remove.
        }
    }
}
