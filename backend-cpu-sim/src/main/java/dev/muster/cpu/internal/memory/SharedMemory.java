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
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Map;
import java.util.Optional;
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

    /** The mappings that are left to the JVM, for its heap, its code and the stacks of a few hundred more threads. */
    private static final int MAPPINGS_FOR_THE_JVM = 1024;

    /** Allocating stops this much earlier, so that calls can still map what peers expose. */
    private static final int MAPPINGS_FOR_CALLS = 1024;

    private final RankDirectory directory;
    private final MappingLimit ownMappings;
    private final MappingLimit peerMappings;
    private final AtomicLong lastId = new AtomicLong();
    private final Map<Scope, Owned> owned = new ConcurrentHashMap<>();

    /** Allocations share it; closing takes it alone, so that no file appears in a directory that is being removed. */
    private final ReadWriteLock closing = new ReentrantReadWriteLock();

    private boolean closed;

    private record Owned(Allocation allocation, Buffer buffer) {}

    private SharedMemory(RankContext rank) {
        ownMappings = new MappingLimit(MAPPINGS_FOR_THE_JVM + MAPPINGS_FOR_CALLS, rank.worldSize());
        peerMappings = new MappingLimit(MAPPINGS_FOR_THE_JVM, rank.worldSize());
        Path root = RankDirectory.root(rank.settings());
        try {
            directory = RankDirectory.create(root);
        } catch (IOException e) {
            String remedy = Files.isWritable(root) ? "" : "; " + REMEDY;
            throw new UnavailableException("cannot keep shared memory in " + root + " (" + e + ")" + remedy, e);
        }
    }

    /** Returns the instance that a rank's device and groups share. */
    public static SharedMemory of(RankContext rank) {
        return rank.shared(SharedMemory.class, () -> new SharedMemory(rank));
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

    /**
     * Returns a name for the directory of shared memory that is the same for all ranks that use it: the running kernel's
     * id, and the directory's device and inode. Only Linux has the first.
     */
    public static Optional<String> hostId(Settings settings) {
        try {
            Object directory = Files.readAttributes(RankDirectory.root(settings), BasicFileAttributes.class)
                    .fileKey();
            return Optional.of(
                    Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip() + directory);
        } catch (IOException _) {
            return Optional.empty();
        }
    }

    public RankDirectory directory() {
        return directory;
    }

    /** Returns the limit on the mappings of peers' buffers, which all of the rank's groups share. */
    public MappingLimit peerMappings() {
        return peerMappings;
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
            Allocation allocation = new Allocation(directory, ownMappings, nextId(), count * type.bytes());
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
