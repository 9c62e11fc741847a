package dev.muster.it.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** A command that a test runs, and all processes below it. */
public final class Job implements AutoCloseable {
    /** A JVM that starts cheaply. */
    public static final List<String> JVM_OPTIONS =
            List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData");

    private static final Duration PATIENCE = Duration.ofMinutes(3);

    private final Path out;
    private final Path err;
    private final Process process;

    /** Starts a program under a launcher, which may be no words. It runs in a directory, where its output goes too. */
    public Job(Path directory, Map<String, String> variables, List<String> launcher, List<String> program)
            throws IOException {
        out = Files.createTempFile(directory, "job", ".out");
        err = Files.createTempFile(directory, "job", ".err");
        ProcessBuilder builder = new ProcessBuilder(
                Stream.concat(launcher.stream(), program.stream()).toList());
        builder.environment().putAll(variables);
        process = builder.directory(directory.toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile())
                .start();
    }

    /** Returns the command that runs a class of the tests' class path. */
    public static List<String> java(String mainClass, Object... arguments) {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java"));
        command.addAll(JVM_OPTIONS);
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", System.getProperty("java.class.path")));
        command.add(mainClass);
        Stream.of(arguments).map(Object::toString).forEach(command::add);
        return command;
    }

    /** Returns the command line of {@code muster}. */
    public static List<String> muster(Object... arguments) {
        return java("dev.muster.cli.internal.Main", arguments);
    }

    public ProcessHandle process() {
        return process.toHandle();
    }

    /** Waits for something that the job is to bring about before it ends. */
    public void await(BooleanSupplier condition) throws InterruptedException {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            boolean over = process.waitFor(Duration.ofMillis(20)) || System.nanoTime() - start > PATIENCE.toNanos();
            if (over && !condition.getAsBoolean()) {
                fail("waited in vain for " + this);
            }
        }
    }

    /** Waits for the end, and returns the exit status. */
    public int status() throws InterruptedException {
        assertThat(process.waitFor(PATIENCE)).as("the end of %s", this).isTrue();
        return process.exitValue();
    }

    /** Waits for success, and returns the standard output. */
    public String result() throws InterruptedException {
        assertThat(status()).as("the exit status of %s", this).isZero();
        return output();
    }

    public String output() {
        return read(out);
    }

    public String errors() {
        return read(err);
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        List<ProcessHandle> below = process.descendants().toList();
        process.destroyForcibly();
        below.forEach(ProcessHandle::destroyForcibly);
    }

    @Override
    public String toString() {
        return "the job that printed:\n" + output() + errors();
    }
}
