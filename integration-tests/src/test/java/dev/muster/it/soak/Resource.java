package dev.muster.it.soak;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What a process holds and must not hold ever more of, each with the growth that still counts as flat. */
enum Resource {
    /** After a full collection. */
    HEAP_KIB(1 << 10),
    /** The heap is touched in advance, so this moves with native memory, of which compiled code takes a part. */
    RESIDENT_KIB(32 << 10),
    MAPPINGS(32),
    /** Mappings of buffers that peers have freed. They hold no memory, and an open group may keep this many. */
    STALE_MAPPINGS(2048),
    DESCRIPTORS(1),
    /** Lane threads start at the first large call, and a closed stream's thread may take a moment to end. */
    THREADS(2),
    /** Those of all ranks. */
    SHARED_FILES(0);

    private static final Path SELF = Path.of("/proc/self");

    private final long slack;

    Resource(long slack) {
        this.slack = slack;
    }

    long slack() {
        return slack;
    }

    /** Reads all resources of this process. */
    static Map<Resource, Long> readAll(RunDirectories directories) throws IOException {
        System.gc();
        Runtime runtime = Runtime.getRuntime();
        long heap = runtime.totalMemory() - runtime.freeMemory();
        List<String> mappings = Files.readAllLines(SELF.resolve("maps"));
        long stale = mappings.stream()
                .filter(line -> line.contains(" r--s ") && line.endsWith("(deleted)"))
                .count();
        return new EnumMap<>(Map.of(
                HEAP_KIB,
                heap >> 10,
                RESIDENT_KIB,
                status("VmRSS"),
                MAPPINGS,
                mappings.size() - stale,
                STALE_MAPPINGS,
                stale,
                DESCRIPTORS,
                descriptors(),
                THREADS,
                status("Threads"),
                SHARED_FILES,
                (long) RunDirectories.contents(directories.sharedMemory()).size()));
    }

    private static long status(String field) throws IOException {
        return Files.readAllLines(SELF.resolve("status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }

    private static long descriptors() throws IOException {
        try (Stream<Path> open = Files.list(SELF.resolve("fd"))) {
            return open.count();
        }
    }
}
