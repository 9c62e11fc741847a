package dev.muster.testkit.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.opentest4j.TestAbortedException;

/** The processes that serve as ranks for rule after rule, as the test sees them. Each runs a {@link RuleServer}. */
public final class RankProcesses implements AutoCloseable {
    /** A file that the test keeps locked while it needs the processes. The kernel unlocks it if the test's JVM dies. */
    static final String LOCK_FILE = "leash";

    private static final Duration EXIT_TIMEOUT = Duration.ofSeconds(60);

    /** After a failure: enough for ranks to close and delete their shared memory. */
    private static final Duration KILL_TIMEOUT = Duration.ofSeconds(10);

    private final int size;
    private final Path directory;
    private final FileChannel lockFile;
    private final List<Process> started = new ArrayList<>();
    private int requests;

    /** Prepares for a number of processes, none of which has started yet. */
    public RankProcesses(int size) throws IOException {
        this.size = size;
        directory = Files.createTempDirectory("muster-testkit-");
        lockFile = FileChannel.open(directory.resolve(LOCK_FILE), CREATE_NEW, WRITE);
        var _ = lockFile.lock();
    }

    /** Returns where the members find their orders. */
    public Path directory() {
        return directory;
    }

    /** Starts one member, or a launcher of all. */
    public void start(ProcessBuilder command) throws IOException {
        started.add(command.redirectErrorStream(true)
                .redirectOutput(log(started.size()).toFile())
                .start());
    }

    /** Has all members run a rule, and throws what the first to fail threw. After that the processes are of no more use. */
    public void run(String rule) throws IOException, InterruptedException {
        RuleRequest request = new RuleRequest(directory, requests++);
        request.submit(rule);
        Polling.until(() -> {
            request.victim().map(started::get).ifPresent(Process::destroyForcibly);
            return hasEnded(request) || request.failure().isPresent() || hasLostProcess(request);
        });
        if (!hasEnded(request)) {
            throw new AssertionError(
                    request.failure().orElse("a process ended in the middle of the rule") + transcript());
        }
        Optional<String> skipped = request.skipped();
        if (skipped.isPresent()) {
            throw new TestAbortedException(skipped.get());
        }
    }

    private boolean hasEnded(RuleRequest request) {
        return request.ended().get() + request.victim().stream().count() == size;
    }

    private boolean hasLostProcess(RuleRequest request) {
        return started.stream().filter(process -> !process.isAlive()).count()
                > request.victim().stream().count();
    }

    /** Lets the members end, requires that they do so well, and returns what each started command printed. */
    public List<String> shutDown() throws IOException, InterruptedException {
        lockFile.close();
        boolean clean = awaitExit(EXIT_TIMEOUT) && started.stream().allMatch(process -> process.exitValue() == 0);
        assertThat(clean)
                .withFailMessage("the processes did not end cleanly after the last rule%s", transcript())
                .isTrue();
        List<String> outputs = new ArrayList<>();
        for (int i = 0; i < started.size(); i++) {
            outputs.add(output(i));
        }
        return outputs;
    }

    private boolean awaitExit(Duration timeout) throws InterruptedException {
        long start = System.nanoTime();
        for (Process process : started) {
            if (!process.waitFor(timeout.minusNanos(System.nanoTime() - start))) {
                return false;
            }
        }
        return true;
    }

    private String transcript() throws IOException {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < started.size(); i++) {
            Process process = started.get(i);
            text.append("\n--- output of ")
                    .append(started.size() < size ? "the launcher" : "process " + i)
                    .append(process.isAlive() ? "" : ", which ended with status " + process.exitValue())
                    .append('\n')
                    .append(output(i));
        }
        return text.toString();
    }

    /** Native libraries print what they like, so bytes that are not UTF-8 are let through. */
    private String output(int command) throws IOException {
        return new String(Files.readAllBytes(log(command)), UTF_8);
    }

    private Path log(int command) {
        return directory.resolve("output-" + command);
    }

    /** Ends whatever still runs, and deletes the processes' files. */
    @Override
    public void close() throws IOException {
        // Listed first, since a launcher that ends may leave its children to another parent.
        List<ProcessHandle> all = started.stream()
                .flatMap(process -> Stream.concat(process.descendants(), Stream.of(process.toHandle())))
                .toList();
        lockFile.close();
        try {
            var _ = awaitExit(KILL_TIMEOUT);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        all.forEach(ProcessHandle::destroyForcibly);
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        }
    }
}
