package dev.muster.cli.internal.rehearse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.internal.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** What {@code muster rehearse} gave. Ranks that are threads also find this package's backends. */
record RehearsalOutcome(int status, String out, String err) {
    static Path example(String name) {
        return Path.of(System.getProperty("muster.root"), "examples", name);
    }

    static Path file(Path directory, String yaml) throws IOException {
        return Files.writeString(Files.createTempFile(directory, "deployment", ".yaml"), yaml);
    }

    static RehearsalOutcome of(Path file, String... flags) throws IOException {
        return of(Map.of(), file, flags);
    }

    static RehearsalOutcome of(Map<String, String> variables, Path file, String... flags) throws IOException {
        Map<String, String> environment = new HashMap<>(variables);
        environment.put("PATH", System.getenv("PATH"));
        String[] arguments = Stream.concat(Stream.of("rehearse", file.toString()), Stream.of(flags))
                .toArray(String[]::new);
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        ClassLoader before = Thread.currentThread().getContextClassLoader();
        try (var withBackends =
                new URLClassLoader(new URL[] {RehearsalOutcome.class.getResource("/rehearse/")}, before)) {
            Thread.currentThread().setContextClassLoader(withBackends);
            int status = Main.run(environment, new PrintWriter(out), new PrintWriter(err), arguments);
            return new RehearsalOutcome(status, out.toString(), err.toString());
        } finally {
            Thread.currentThread().setContextClassLoader(before);
        }
    }

    JsonNode json() throws IOException {
        return new ObjectMapper().readTree(out);
    }
}
