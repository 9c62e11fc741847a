package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A process of a test, whose output goes to a file. */
final class ChildProcess implements AutoCloseable {
    private final Process process;
    private final Path log;

    /** How a process ended, and all that it printed. */
    record Outcome(int status, String output) {
        String succeeded() {
            assertThat(status).as("the exit status, after:%n%s", output).isZero();
            return output;
        }
    }

    /** Starts a process, in the directory that {@code PWD} names if that is among the variables. */
    ChildProcess(List<String> command, Map<String, String> variables) throws IOException {
        log = Files.createTempFile("muster-child-", ".log");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("(MUSTER_)?(CUDA|NCCL)_(?!TOOLS).*"));
        builder.environment().putAll(variables);
        process =
                builder.directory(new File(variables.getOrDefault("PWD", "."))).start();
    }

    static Outcome run(Object... command) throws IOException, InterruptedException {
        try (ChildProcess child =
                new ChildProcess(Stream.of(command).map(Object::toString).toList(), Map.of())) {
            return child.await();
        }
    }

    Outcome await() throws IOException, InterruptedException {
        boolean ended = process.waitFor(4, TimeUnit.MINUTES);
        String output = Files.readString(log);
        assertThat(ended).as("the process ended, after:%n%s", output).isTrue();
        return new Outcome(process.exitValue(), output);
    }

    @Override
    public void close() throws IOException {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
        Files.delete(log);
    }
}
