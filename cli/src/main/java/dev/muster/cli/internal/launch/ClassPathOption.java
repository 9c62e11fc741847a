package dev.muster.cli.internal.launch;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;

/** The option of every command that uses backends, for those that are not the command's own; a picocli mixin. */
public final class ClassPathOption {
    static final String FLAG = "--class-path";

    private static final String VARIABLE = "MUSTER_CLASS_PATH";

    @Option(
            names = FLAG,
            paramLabel = "PATH",
            description = "Jars and directories with more backends, as for java (default: " + VARIABLE + ").")
    @SuppressWarnings("unused") // Read through the command's model, however deeply the mixin is nested.
    private @Nullable String path;

    /** Creates the option for picocli to fill in. */
    public ClassPathOption() {}

    /**
     * Returns a loader that also has what the user added to a command. The flag's value is put in {@code environment},
     * where child JVMs find it.
     */
    public static ClassLoader extend(ClassLoader parent, CommandSpec command, Map<String, String> environment) {
        OptionSpec option = command.findOption(FLAG);
        if (option == null) {
            return parent;
        }
        String given = option.getValue();
        if (given != null) {
            environment.put(VARIABLE, given);
        }
        List<URL> places = new ArrayList<>();
        for (String entry : environment.getOrDefault(VARIABLE, "").split(File.pathSeparator, -1)) {
            try {
                for (Path place : expand(entry)) {
                    if (!Files.isDirectory(place)) {
                        // A loader would pass over it in silence.
                        new JarFile(place.toFile()).close();
                    }
                    places.add(place.toUri().toURL());
                }
            } catch (IOException e) {
                throw Failure.badInput((given != null ? FLAG : VARIABLE) + " has '" + entry
                        + "', which is neither a jar nor a directory (" + e + ")");
            }
        }
        return places.isEmpty() ? parent : new URLClassLoader("muster-backends", places.toArray(URL[]::new), parent);
    }

    private static List<Path> expand(String entry) throws IOException {
        Path place = Path.of(entry);
        if (!place.endsWith("*")) {
            return entry.isBlank() ? List.of() : List.of(place);
        }
        try (Stream<Path> files = Files.list(place.resolveSibling("."))) {
            return files.filter(file -> file.toString().endsWith(".jar"))
                    .sorted()
                    .toList();
        }
    }
}
