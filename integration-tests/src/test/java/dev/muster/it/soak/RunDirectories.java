package dev.muster.it.soak;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The directories of one run, which it shares with no other job. */
record RunDirectories(Path root) implements AutoCloseable {
    static RunDirectories create() throws IOException {
        RunDirectories directories = new RunDirectories(Files.createTempDirectory(Path.of("/dev/shm"), "muster-soak-"));
        Files.createDirectory(directories.sharedMemory());
        Files.createDirectory(directories.rendezvous());
        return directories;
    }

    Path sharedMemory() {
        return root.resolve("memory");
    }

    Path rendezvous() {
        return root.resolve("rendezvous");
    }

    SharedProgress progress(int ranks) throws IOException {
        return new SharedProgress(root.resolve("progress"), ranks);
    }

    /** Returns everything below a directory. */
    static List<Path> contents(Path directory) throws IOException {
        try (Stream<Path> paths = Files.walk(directory)) {
            return paths.skip(1).sorted(Comparator.reverseOrder()).toList();
        }
    }

    @Override
    public void close() throws IOException {
        for (Path path : contents(root)) {
            Files.delete(path);
        }
        Files.delete(root);
    }
}
