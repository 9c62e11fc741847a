package dev.muster.panama.internal.library;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Where the CUDA toolkit, conda, pip and MPI put libraries that the system's loader does not know of. */
public final class Installations {
    private static final List<Setting<Path>> PREFIXES = Stream.of(
                    "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX")
            .map(Setting::ofPath)
            .toList();
    private static final Setting<String> PATH = Setting.ofString("PATH");
    private static final Setting<Path> HOME = Setting.ofPath("HOME");

    /** Globs below a prefix. None reaches the toolkit's {@code stubs}, whose libraries load but do nothing. */
    private static final List<String> LIBRARY_DIRECTORIES = List.of(
            "{lib,lib64}",
            "lib/*-linux-gnu",
            "targets/*/lib",
            "{lib,lib64}/python3*/{site,dist}-packages/nvidia/*/lib",
            "local/lib/python3*/dist-packages/nvidia/*/lib");

    private Installations() {}

    /** Returns the prefixes that exist: the toolkit, active environments, those on the PATH, and pip's for the user. */
    static List<Path> prefixes(Settings settings) {
        Set<Path> prefixes = new LinkedHashSet<>();
        PREFIXES.forEach(variable -> settings.get(variable).ifPresent(prefixes::add));
        prefixes.addAll(ofCommand("python3", settings));
        prefixes.addAll(ofCommand("mpirun", settings));
        settings.get(HOME).ifPresent(home -> prefixes.add(home.resolve(".local")));
        return prefixes.stream().filter(Files::isDirectory).toList();
    }

    /** Returns the prefixes of the first program of that name on the PATH; none if there is no such program. */
    public static List<Path> ofCommand(String name, Settings settings) {
        return settings.get(PATH).stream()
                .flatMap(path -> Arrays.stream(path.split(File.pathSeparator)))
                .filter(directory -> !directory.isEmpty())
                .map(directory -> Path.of(directory, name))
                .filter(Files::isExecutable)
                .findFirst()
                .map(Installations::ofProgram)
                .orElse(List.of());
    }

    /**
     * Returns the prefix of a program in {@code PREFIX/bin}, and then that of the file it links to. Both count: a
     * virtual environment's Python is a link out of it, and a link in {@code /usr/bin} may lead to an installation.
     */
    public static List<Path> ofProgram(Path program) {
        return Stream.concat(Stream.of(program.toAbsolutePath()), target(program).stream())
                .flatMap(file -> Optional.ofNullable(file.getParent()).map(Path::getParent).stream())
                .distinct()
                .toList();
    }

    private static Optional<Path> target(Path link) {
        try {
            return Optional.of(link.toRealPath());
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }

    /** Returns the directories below a prefix that may hold libraries. */
    static List<Path> libraryDirectories(Path prefix) {
        return LIBRARY_DIRECTORIES.stream()
                .flatMap(glob -> expand(prefix, glob).stream())
                .toList();
    }

    private static List<Path> expand(Path prefix, String glob) {
        List<Path> matches = List.of(prefix);
        for (String name : glob.split("/", -1)) {
            matches = matches.stream().flatMap(parent -> children(parent, name)).toList();
        }
        return matches;
    }

    private static Stream<Path> children(Path directory, String glob) {
        List<Path> children = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, glob)) {
            entries.forEach(children::add);
        } catch (IOException | DirectoryIteratorException unreadable) {
            return Stream.empty();
        }
        return children.stream().sorted();
    }
}
