package dev.muster.jcuda.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A small shared file in which one member tells the others how it ended. Its process holds a lock on the file, which
 * the kernel drops at its death. Safe for concurrent use.
 *
 * <pre>
 *    0  closed    the member makes no more calls
 *    4  let go    it no longer maps or touches any peer's device memory
 *    8  failure   the reason plus one, written after the next three
 *   12  blamed    a bit for each member
 *   16  length
 *   20  message   in UTF-8
 * </pre>
 */
final class MemberStatusFile implements AutoCloseable {
    private static final VarHandle INT = JAVA_INT.varHandle();
    private static final long CLOSED = 0;
    private static final long LET_GO = 4;
    private static final long FAILURE = 8;
    private static final long BLAMED = 12;
    private static final long LENGTH = 16;
    private static final long MESSAGE = 20;
    private static final int BYTES = 4096;
    private static final List<Reason> REASONS = List.of(Reason.values());

    private final FileChannel channel;
    private final MemorySegment words;
    private volatile boolean dead;

    private MemberStatusFile(Path file) throws IOException {
        channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
        words = channel.map(MapMode.READ_WRITE, 0, BYTES, Arena.ofAuto());
    }

    /** Makes a member's file, which only its user can read. */
    static Path create(Path directory) throws IOException {
        return Files.write(Files.createTempFile(directory, "muster-cuda-", ".notice"), new byte[BYTES]);
    }

    static MemberStatusFile open(Path file) throws IOException {
        return new MemberStatusFile(file);
    }

    /** Takes the owner's lock. Closing any channel to the file drops it, so the rest of the process has closed theirs. */
    void claim() throws IOException {
        var _ = channel.lock();
    }

    /** Finds out whether the owner, which is in another process, has died. */
    void checkAlive() {
        if (!channel.isOpen() || hasLetGo()) {
            return;
        }
        try (FileLock lock = channel.tryLock(0, Long.MAX_VALUE, true)) {
            dead |= lock != null;
        } catch (OverlappingFileLockException e) {
            // Another member in this process has just got the lock, which it can only once the owner is gone.
            System.getLogger("dev.muster").log(Level.TRACE, "Another member is looking; will look again", e);
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Cannot tell whether a peer lives", e);
        }
    }

    void markClosed() {
        INT.setVolatile(words, CLOSED, 1);
    }

    boolean isClosed() {
        return (int) INT.getVolatile(words, CLOSED) != 0;
    }

    boolean isGone() {
        return dead || isClosed();
    }

    void markLetGo() {
        INT.setVolatile(words, LET_GO, 1);
    }

    boolean hasLetGo() {
        return dead || (int) INT.getVolatile(words, LET_GO) != 0;
    }

    /** Posts the owner's first failure. {@code members} are the group's world ranks. */
    synchronized void post(CommunicationException failure, List<Integer> members) {
        if (words.get(JAVA_INT, FAILURE) != 0) {
            return;
        }
        byte[] text = String.valueOf(failure.getMessage()).getBytes(UTF_8);
        int length = (int) Math.min(text.length, BYTES - MESSAGE);
        MemorySegment.copy(text, 0, words, JAVA_BYTE, MESSAGE, length);
        words.set(JAVA_INT, LENGTH, length);
        words.set(
                JAVA_INT,
                BLAMED,
                failure.ranks().stream()
                        .filter(members::contains)
                        .mapToInt(rank -> 1 << members.indexOf(rank))
                        .sum());
        INT.setVolatile(words, FAILURE, REASONS.indexOf(failure.reason()) + 1);
    }

    @Nullable
    CommunicationException failure(List<Integer> members) {
        int reason = (int) INT.getVolatile(words, FAILURE);
        if (reason == 0) {
            return null;
        }
        int blamed = words.get(JAVA_INT, BLAMED);
        byte[] text = words.asSlice(MESSAGE, words.get(JAVA_INT, LENGTH)).toArray(JAVA_BYTE);
        return new CommunicationException(
                REASONS.get(reason - 1),
                members.stream()
                        .filter(rank -> (blamed >> members.indexOf(rank) & 1) != 0)
                        .toList(),
                new String(text, UTF_8));
    }

    /** Closes the file. Its words can still be read and written. */
    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
