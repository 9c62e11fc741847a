package dev.muster.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * A shell, {@code reaper.sh}, that ends a job's processes and removes its directory once its input ends. This JVM holds
 * the other end of that pipe, which the kernel closes even after SIGKILL; so a job ends the same way whatever the cause.
 */
final class ProcessReaper implements AutoCloseable {
    private final List<String> prefix;
    private final Process shell;
    private final PrintWriter pipe;
    private final Queue<Process> ranks = new ConcurrentLinkedQueue<>();

    ProcessReaper(SearchPath programs, Path directory) throws IOException {
        prefix = programs.find("setsid").map(Path::toString).stream().toList();
        List<String> command = new ArrayList<>(prefix);
        command.addAll(List.of("/bin/sh", "-c", script(), "muster-reaper", directory.toString()));
        shell = new ProcessBuilder(command)
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start();
        pipe = new PrintWriter(shell.getOutputStream(), true, UTF_8);
    }

    /** The text is an argument, which {@code ps} shows, so it goes without its comments. */
    private static String script() throws IOException {
        try (InputStream text = requireNonNull(ProcessReaper.class.getResourceAsStream("reaper.sh"))) {
            return new String(text.readAllBytes(), UTF_8).replaceAll("(?m)^ *#.*\\n", "");
        }
    }

    /**
     * Returns what to put before a command so that it leads a process group, by which its descendants are found even
     * after it has died. Where there is no {@code setsid}, as on macOS, only those of a living rank are.
     */
    List<String> prefix() {
        return prefix;
    }

    void watch(Process rank) {
        pipe.println("watch " + rank.pid());
        ranks.add(rank);
    }

    /** Says that a rank has ended, and so that its number may soon be a stranger's. */
    void release(Process rank) {
        pipe.println("release " + rank.pid());
    }

    /** Waits for a process to end, through any interrupt. */
    static void awaitExit(Process process) {
        boolean interrupted = false;
        while (process.isAlive()) {
            try {
                process.waitFor();
            } catch (InterruptedException _) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Ends the job and waits for that. */
    @Override
    public void close() {
        pipe.close();
        awaitExit(shell);
        // The shell has seen to this, unless somebody killed it.
        for (Process rank : ranks) {
            if (rank.isAlive()) {
                rank.descendants().forEach(ProcessHandle::destroyForcibly);
                rank.toHandle().destroyForcibly();
                awaitExit(rank);
            }
        }
    }
}
