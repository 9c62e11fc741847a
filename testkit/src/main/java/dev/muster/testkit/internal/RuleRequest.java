package dev.muster.testkit.internal;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The test's request that the processes run a rule, and their answers. It is a directory, whose texts are each written
 * once and appear whole.
 *
 * <pre>
 * rule       the name of the test method
 * ended      counts the processes that have passed or skipped it
 * skipped    why it does not apply
 * victim     a process that the test is to kill
 * first      the first process to fail; what its peers suffer afterwards is not reported
 * failure    that process's report
 * scratch/   the rule's own files
 * </pre>
 */
final class RuleRequest {
    private final Path directory;

    RuleRequest(Path processes, int number) {
        directory = processes.resolve("order-" + number);
    }

    void submit(String rule) throws IOException {
        Files.createDirectories(scratch());
        write("rule", rule);
    }

    Optional<String> rule() {
        return read("rule");
    }

    Path scratch() {
        return directory.resolve("scratch");
    }

    FileCounter ended() {
        return new FileCounter(directory.resolve("ended"));
    }

    void skip(String reason) {
        write("skipped", reason);
        ended().increment();
    }

    Optional<String> skipped() {
        return read("skipped");
    }

    void askToBeKilled(int process) {
        write("victim", String.valueOf(process));
    }

    Optional<Integer> victim() {
        return read("victim").map(Integer::valueOf);
    }

    /** Makes a process the one that reports, unless another has failed before it. */
    void claimFailure(int process) {
        write("first", String.valueOf(process));
    }

    void fail(int process, Throwable cause) {
        claimFailure(process);
        if (read("first").orElseThrow().equals(String.valueOf(process))) {
            StringWriter trace = new StringWriter();
            cause.printStackTrace(new PrintWriter(trace));
            write("failure", "rank " + process + " failed: " + trace);
        }
    }

    Optional<String> failure() {
        return read("failure");
    }

    private void write(String name, String text) {
        try {
            Path draft = Files.writeString(Files.createTempFile(directory, name, ".draft"), text);
            Files.createLink(directory.resolve(name), draft);
        } catch (FileAlreadyExistsException _) {
            // The first text stays.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Optional<String> read(String name) {
        Path file = directory.resolve(name);
        try {
            return Files.exists(file) ? Optional.of(Files.readString(file)) : Optional.empty();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
