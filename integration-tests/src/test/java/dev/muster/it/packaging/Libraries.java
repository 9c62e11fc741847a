package dev.muster.it.packaging;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** Some of the libraries on the tests' class path, and programs that are compiled and run with those alone. */
public final class Libraries {
    private static final Path PROGRAMS =
            Path.of(System.getProperty("muster.root"), "integration-tests/src/test/java/dev/muster/it/packaging");

    private final List<String> names;

    /** Where a JVM is told of the libraries. */
    public enum Place {
        CLASS_PATH,
        MODULE_PATH
    }

    private Libraries(List<String> names) {
        this.names = names;
    }

    /** Returns what an engine gets with core and every backend, and nothing optional. */
    public static Libraries muster() {
        return new Libraries(List.of(
                "api/target",
                "core/target",
                "cuda-runtime/target",
                "backend-[\\w-]+/target",
                "org/jspecify",
                "org/yaml",
                "org/jcuda"));
    }

    /** Adds those whose path has a directory that matches one of the patterns. */
    Libraries and(String... more) {
        return new Libraries(Stream.concat(names.stream(), Stream.of(more)).toList());
    }

    private String path() {
        Pattern wanted = Pattern.compile("/(" + String.join("|", names) + ")/");
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(wanted.asPredicate())
                .collect(joining(File.pathSeparator));
    }

    /** Compiles a class of the package {@code program} as the module {@code engine}. */
    public Program compile(Path directory, Class<?> main, String directives) throws IOException {
        Path descriptor = Files.writeString(
                directory.resolve("module-info.java"),
                "open module engine { requires dev.muster; " + directives + " }");
        Path classes = directory.resolve("classes");
        Path source = PROGRAMS.resolve("program/" + main.getSimpleName() + ".java");
        StringWriter messages = new StringWriter();
        PrintWriter out = new PrintWriter(messages, true);
        int status = ToolProvider.findFirst("javac")
                .orElseThrow()
                .run(out, out, "-p", path(), "-d", classes.toString(), descriptor.toString(), source.toString());
        assertThat(status).as("javac's status, after:%n%s", messages).isZero();
        return new Program(directory, classes + File.pathSeparator + path(), "engine", main.getName());
    }

    /** Returns the {@code muster} command, which has to be among the libraries. */
    Program command(Path directory) {
        return new Program(directory, path(), "dev.muster.cli", "dev.muster.cli.internal.Main");
    }

    /** A compiled program. */
    public record Program(Path directory, String path, String module, String main) {
        /** Returns the lines that the program prints, on either stream, and requires it to succeed. */
        public List<String> run(Place place, List<String> options, Map<String, String> variables, String... arguments)
                throws IOException, InterruptedException {
            List<String> command = new ArrayList<>(List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:+UseSerialGC",
                    "-XX:TieredStopAtLevel=1",
                    "-Djava.io.tmpdir=" + directory));
            command.addAll(options);
            command.addAll(
                    switch (place) {
                        case CLASS_PATH -> List.of("-cp", path, main);
                        case MODULE_PATH -> List.of("-p", path, "-m", module + "/" + main);
                    });
            command.addAll(List.of(arguments));
            Path log = directory.resolve("output");
            ProcessBuilder builder =
                    new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
            builder.environment().keySet().retainAll(List.of("PATH", "HOME"));
            builder.environment().putAll(variables);
            Process process = builder.start();
            try {
                boolean succeeded = process.waitFor(3, TimeUnit.MINUTES) && process.exitValue() == 0;
                assertThat(succeeded)
                        .as("it succeeded, after:%n%s", Files.readString(log))
                        .isTrue();
                return Files.readAllLines(log);
            } finally {
                process.destroyForcibly();
            }
        }
    }
}
