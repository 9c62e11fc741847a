package dev.muster.it.soak;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The directories of one run, which it shares with no other job. */
record Venue(Path root) implements AutoCloseable {
    static Venue create() throws IOException {
        Venue venue = new Venue(Files.createTempDirectory(Path.of("/dev/shm"), "muster-soak-"));
        Files.createDirectory(venue.sharedMemory());
        Files.createDirectory(venue.rendezvous());
        return venue;
    }

    Path sharedMemory() {
        return root.resolve("memory");
    }

    Path rendezvous() {
        return root.resolve("rendezvous");
    }

    Scoreboard scoreboard(int ranks) throws IOException {
        return new Scoreboard(root.resolve("scoreboard"), ranks);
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
