package dev.muster.cpu.internal.memory;

import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;

import dev.muster.provider.MusterException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The file and the mapping behind one buffer.
 *
 * <p>Peers keep their mappings of it for later calls, so deleting the file would not return its pages; it is truncated
 * first. That would fault a peer that is still reading, so a call pins what it exposes. A call that fails cannot know
 * when its peers will stop, so a file that it exposed is deleted whole, and its pages go with the last mapping.
 */
public final class Allocation {
    private final long id;
    private final Path file;
    private final MappingLimit limit;
    private final Arena arena = Arena.ofShared();
    private final MemorySegment segment;

    /** One for the owner, until it frees the buffer, and one for each call that exposes it. */
    private final AtomicInteger pins = new AtomicInteger(1);

    private volatile boolean abandoned;

    Allocation(RankDirectory directory, MappingLimit limit, long id, long bytes) {
        this.id = id;
        this.limit = limit;
        file = file(directory.path(), id);
        limit.acquire();
        try {
            directory.createFile(file);
            SharedFiles.reserve(file, 0, Math.max(bytes, 1));
            segment = SharedFiles.map(file, MapMode.READ_WRITE, arena).asSlice(0, bytes);
        } catch (IOException e) {
            free();
            throw new MusterException("cannot allocate " + bytes + " bytes of shared memory: " + e, e);
        } catch (RuntimeException | Error e) {
            free();
            throw e;
        }
    }

    /** Returns where a rank keeps the allocation with an id. */
    public static Path file(Path directory, long id) {
        return directory.resolve(Long.toString(id));
    }

    /** Returns the number, above zero and never used again, by which peers find the file. */
    public long id() {
        return id;
    }

    public MemorySegment segment() {
        return segment;
    }

    /** Returns where a slice of this allocation starts within it. */
    public long offsetOf(MemorySegment slice) {
        return slice.address() - segment.address();
    }

    /** Keeps the file readable by peers until {@link #unpin}. */
    public void pin() {
        if (pins.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
            throw new IllegalStateException("a buffer was closed during a call that uses it");
        }
    }

    public void unpin() {
        if (pins.decrementAndGet() == 0) {
            try {
                removeFile();
            } catch (IOException e) {
                RankDirectory.log("Cannot remove " + file, e);
            }
        }
    }

    /**
     * Truncates and deletes the file. Truncating needs a free descriptor and deleting does not, so the one may fail
     * without the other.
     */
    private void removeFile() throws IOException {
        try {
            if (!abandoned && Files.exists(file)) {
                Files.newOutputStream(file, TRUNCATE_EXISTING).close();
            }
        } finally {
            Files.deleteIfExists(file);
        }
    }

    /** Undoes a {@link #pin} although peers may still be reading. */
    public void abandon() {
        abandoned = true;
        unpin();
    }

    void free() {
        try {
            arena.close();
        } catch (IllegalStateException stillInUse) {
            // A channel or a native call holds the mapping, which truncation would turn into a fault.
            abandon();
            throw stillInUse;
        }
        limit.release();
        unpin();
    }
}
