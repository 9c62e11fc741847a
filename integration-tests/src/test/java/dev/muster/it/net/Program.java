package dev.muster.it.net;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/** A process that a test talks to, line by line. */
final class Program implements AutoCloseable {
    final Process process;

    /** Its output, and then nothing. */
    private final BlockingQueue<Optional<String>> unread = new LinkedBlockingQueue<>();

    private final List<String> read = new ArrayList<>();

    Program(List<String> command, Map<String, String> variables) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(variables);
        process = builder.start();
        var _ = Loopback.inBackground(() -> {
            try (Stream<String> lines = process.inputReader(UTF_8).lines()) {
                lines.map(Optional::of).forEach(unread::add);
            } finally {
                unread.add(Optional.empty());
            }
            return true;
        });
    }

    /** Returns the command for a JVM that starts quickly. */
    static List<String> java(Class<?> main, String... arguments) {
        return Stream.concat(
                        Stream.of(
                                Path.of(System.getProperty("java.home"), "bin/java")
                                        .toString(),
                                "-XX:TieredStopAtLevel=1",
                                "-XX:+UseSerialGC",
                                "--class-path=" + System.getProperty("java.class.path"),
                                main.getName()),
                        Stream.of(arguments))
                .toList();
    }

    void tell(String line) throws IOException {
        process.outputWriter(UTF_8).append(line).append('\n').flush();
    }

    /** Returns the next line that has a text in it. */
    String await(String text) throws InterruptedException {
        while (readLine()) {
            if (read.getLast().contains(text)) {
                return read.getLast();
            }
        }
        throw new AssertionError("no '" + text + "' in:\n" + String.join("\n", read));
    }

    /** Returns all lines, once the process has ended well. */
    List<String> succeeded() throws InterruptedException {
        boolean more = true;
        while (more) {
            more = readLine();
        }
        assertThat(process.waitFor()).as(String.join("\n", read)).isZero();
        return read;
    }

    private boolean readLine() throws InterruptedException {
        Optional<String> line = unread.take();
        line.ifPresent(read::add);
        return line.isPresent();
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }
}
