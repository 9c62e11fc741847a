package dev.muster.it.ordering;

import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Shared memory that orders nothing but what release, acquire and fences promise. Two plain accesses to a byte, one of
 * them a write, are a race unless those order them; it does not matter in which order the hardware ran them. Each rank
 * is one {@link Processor}, and they take turns under this object's lock.
 */
final class WeakMemory {
    private final int ranks;
    private final String weakened;
    private final Map<Path, SharedFile> files = new HashMap<>();
    private final NavigableMap<Long, SharedFile> mappings = new TreeMap<>();
    private final Set<String> races = new TreeSet<>();

    /** A byte of a file, through whichever mapping it was reached. */
    record Place(SharedFile file, int offset) {}

    /** Makes a memory that ignores one ordering, such as {@code StepBarrier.await acquire}, if there is one of that name. */
    WeakMemory(int ranks, String weakened) {
        this.ranks = ranks;
        this.weakened = weakened;
    }

    int ranks() {
        return ranks;
    }

    boolean honours(String site, String ordering) {
        return !weakened.equals(site + " " + ordering);
    }

    synchronized void mapped(Path path, MemorySegment segment) {
        mappings.subMap(segment.address(), segment.address() + segment.byteSize())
                .clear();
        int bytes = Math.toIntExact(segment.byteSize());
        mappings.put(segment.address(), files.computeIfAbsent(path, _ -> new SharedFile(ranks, bytes)));
    }

    synchronized Place place(MemorySegment segment, long offset) {
        long address = segment.address() + offset;
        Map.Entry<Long, SharedFile> mapping = mappings.floorEntry(address);
        return new Place(mapping.getValue(), Math.toIntExact(address - mapping.getKey()));
    }

    synchronized void race(Access earlier, Access later) {
        races.add(earlier.site() + " races with " + later.site());
    }

    synchronized Set<String> races() {
        return new TreeSet<>(races);
    }
}
