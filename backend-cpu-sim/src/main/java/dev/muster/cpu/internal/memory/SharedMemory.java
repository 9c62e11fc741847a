package dev.muster.cpu.internal.memory;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * All the memory that one rank can show to its peers. Each allocation has an arena of its own, so any slice of it,
 * however it was wrapped, is recognised by its scope. Safe for concurrent use.
 */
public final class SharedMemory implements AutoCloseable {
    private static final String REMEDY = "set " + Setting.SHARED_MEMORY_DIRECTORY + " to a writable directory";

    private final RankDirectory directory;
    private final AtomicLong lastId = new AtomicLong();
    private final Map<Scope, Owned> owned = new ConcurrentHashMap<>();

    /** Allocations share it; closing takes it alone, so that no file appears in a directory that is being removed. */
    private final ReadWriteLock closing = new ReentrantReadWriteLock();

    private boolean closed;

    private record Owned(Allocation allocation, Buffer buffer) {}

    private SharedMemory(Settings settings) {
        Path root = RankDirectory.root(settings);
        try {
            directory = RankDirectory.create(root);
        } catch (IOException e) {
            throw new UnavailableException(root + " is not usable for shared memory (" + e + "); " + REMEDY, e);
        }
    }

    /** Returns the instance that a rank's device and groups share. */
    public static SharedMemory of(RankContext rank) {
        return rank.shared(SharedMemory.class, () -> new SharedMemory(rank.settings()));
    }

    /** Returns whether a rank could have shared memory, and where. */
    public static Availability probe(Settings settings) {
        if (!FileSystems.getDefault().supportedFileAttributeViews().contains("posix")) {
            return Availability.unavailable("this system has no POSIX files", "use Linux or macOS");
        }
        Path root = RankDirectory.root(settings);
        return Files.isDirectory(root) && Files.isWritable(root)
                ? Availability.available("shared memory in " + root)
                : Availability.unavailable(root + " is not a writable directory", REMEDY);
    }

    public RankDirectory directory() {
        return directory;
    }

    /** Returns a name for a new file in the rank's directory. */
    public long nextId() {
        return lastId.incrementAndGet();
    }

    public Buffer allocate(DataType type, long count) {
        if (count < 0 || count > Long.MAX_VALUE / type.bytes()) {
            throw new IllegalArgumentException("cannot allocate " + count + " " + type + " elements");
        }
        closing.readLock().lock();
        try {
            if (closed) {
                throw new IllegalStateException("the rank is closed");
            }
            Allocation allocation = new Allocation(directory.path(), nextId(), count * type.bytes());
            Scope scope = allocation.segment().scope();
            Buffer buffer = Buffer.owning(allocation.segment(), type, () -> {
                owned.remove(scope);
                allocation.free();
            });
            owned.put(scope, new Owned(allocation, buffer));
            return buffer;
        } finally {
            closing.readLock().unlock();
        }
    }

    /** Returns the allocation that a segment is part of, or null if the segment is foreign. */
    public @Nullable Allocation find(MemorySegment segment) {
        Owned found = segment.isMapped() ? owned.get(segment.scope()) : null;
        return found == null ? null : found.allocation();
    }

    @Override
    public void close() {
        closing.writeLock().lock();
        try (directory) {
            closed = true;
            owned.values().forEach(each -> each.buffer().close());
        } finally {
            closing.writeLock().unlock();
        }
    }
}
