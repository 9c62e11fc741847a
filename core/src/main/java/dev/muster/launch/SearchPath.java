package dev.muster.launch;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The directories in which programs are found, as a shell finds them. */
record SearchPath(String directories) {
    static SearchPath of(Map<String, String> environment) {
        String path = environment.getOrDefault("PATH", "").strip();
        return new SearchPath(path.isEmpty() ? "/usr/bin:/bin" : path);
    }

    Optional<Path> find(String name) {
        Stream<Path> candidates = name.contains("/")
                ? Stream.of(Path.of(name))
                : Arrays.stream(directories.split(File.pathSeparator, -1)).map(directory -> Path.of(directory, name));
        return candidates
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .map(Path::toAbsolutePath)
                .findFirst();
    }

    /** Refuses a program that cannot be started, with the reason. */
    void require(String name) {
        if (find(name).isEmpty()) {
            String reason = !name.contains("/")
                    ? "it is not on the PATH"
                    : Files.exists(Path.of(name)) ? "it is not an executable file" : "there is no such file";
            throw new IllegalArgumentException("cannot start '" + name + "': " + reason);
        }
    }
}
