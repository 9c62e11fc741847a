package dev.muster.cpu.internal.memory;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.System.Logger.Level;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A rank's private directory of shared files, and the proof that the rank is alive.
 *
 * <p>The rank holds a lock on one file in it. The kernel drops that lock when the process ends, however it ends, and
 * keeps it while the process is stopped or collecting garbage. So peers can tell a death from a pause, even across PID
 * namespaces, and a later job can remove what a killed one left.
 *
 * <p>POSIX drops a process's lock as soon as the process closes any descriptor of the file. A JVM must therefore never
 * open the lock of one of its own ranks, and a directory's name says which JVM made it.
 */
public final class RankDirectory implements AutoCloseable {
    private static final String PREFIX = "muster-rank-";
    private static final String LOCK = "alive";
    private static final String DRAFT = "starting";

    /** Each rank that starts at the same moment can foil one attempt, and only by coming within microseconds. */
    private static final int MOST_ATTEMPTS = 16;

    private final Path path;
    private final String prefixOfThisJvm = PREFIX + thisJvm() + "-";
    private final RandomAccessFile lock;

    /** Makes a directory, and removes those of dead ranks. */
    static RankDirectory create(Path root) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return new RankDirectory(root);
            } catch (NoSuchFileException | FileNotFoundException e) {
                if (attempt == MOST_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private RankDirectory(Path root) throws IOException {
        path = root.resolve(
                prefixOfThisJvm + Long.toHexString(ThreadLocalRandom.current().nextLong()));
        Files.createDirectory(path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        // The file gets its name once it is locked, so that nobody takes a rank that is starting for a dead one.
        Path draft = path.resolve(DRAFT);
        lock = new RandomAccessFile(draft.toFile(), "rw");
        try {
            if (lock.getChannel().tryLock() == null) {
                throw new IOException("cannot lock " + draft);
            }
            Files.move(draft, path.resolve(LOCK));
        } catch (IOException e) {
            close();
            throw e;
        }
        removeDeadSiblings(root);
    }

    /** Returns the directory under which ranks make theirs. */
    public static Path root(Settings settings) {
        return settings.get(Setting.SHARED_MEMORY_DIRECTORY).orElseGet(() -> {
            Path shm = Path.of("/dev/shm");
            return Files.isWritable(shm) ? shm : Path.of(System.getProperty("java.io.tmpdir"));
        });
    }

    /** The PID only identifies here; with its namespace and start time it is unique among those who share a root. */
    private static String thisJvm() {
        ProcessHandle self = ProcessHandle.current();
        String namespace;
        try {
            namespace = Files.readSymbolicLink(Path.of("/proc/self/ns/pid"))
                    .toString()
                    .replaceAll("\\D", "");
        } catch (IOException e) {
            namespace = "0";
        }
        return namespace + "." + self.pid() + "."
                + self.info().startInstant().orElse(Instant.EPOCH).toEpochMilli();
    }

    public String name() {
        return String.valueOf(path.getFileName());
    }

    public Path path() {
        return path;
    }

    /** Returns another rank's directory, which need not have the same path in that rank's view. */
    public Path sibling(String name) {
        return path.resolveSibling(name);
    }

    /** Returns whether the rank of that name is a thread of this JVM. */
    public boolean isInThisJvm(String name) {
        return name.startsWith(prefixOfThisJvm);
    }

    /** Returns whether the rank of that name is in another process, and has died or closed. In doubt it has not. */
    public boolean isGone(String name) {
        Path directory = sibling(name);
        if (isInThisJvm(name)) {
            return false;
        }
        try (FileChannel channel = FileChannel.open(directory.resolve(LOCK), READ)) {
            return channel.tryLock(0, Long.MAX_VALUE, true) != null;
        } catch (NoSuchFileException e) {
            return Files.notExists(directory);
        } catch (IOException | OverlappingFileLockException e) {
            return false;
        }
    }

    private void removeDeadSiblings(Path root) {
        try (DirectoryStream<Path> siblings = Files.newDirectoryStream(root, PREFIX + "*")) {
            UserPrincipal user = Files.getOwner(path);
            for (Path sibling : siblings) {
                String name = String.valueOf(sibling.getFileName());
                if (!name.startsWith(prefixOfThisJvm) && isDirectoryOf(user, sibling)) {
                    if (isGone(name)) {
                        remove(sibling);
                    } else if (Files.notExists(sibling.resolve(LOCK))) {
                        removeUnlocked(sibling);
                    }
                }
            }
        } catch (IOException | DirectoryIteratorException e) {
            log("Cannot look for dead ranks' files in " + root, e);
        }
    }

    /**
     * A rank that is killed before its lock has a name, or while it closes, leaves a directory without one. A rank that
     * is starting looks the same, but loses nothing: either its lock is in place and the directory stays, or it finds
     * its draft gone and starts again.
     */
    private static void removeUnlocked(Path directory) {
        try {
            Files.deleteIfExists(directory.resolve(DRAFT));
            Files.deleteIfExists(directory);
        } catch (IOException e) {
            log("Leaving " + directory, e);
        }
    }

    /** The root is open to all users, so a name in it may be a link that somebody else planted. */
    private static boolean isDirectoryOf(UserPrincipal user, Path path) {
        try {
            return Files.isDirectory(path, NOFOLLOW_LINKS) && user.equals(Files.getOwner(path, NOFOLLOW_LINKS));
        } catch (IOException e) {
            return false;
        }
    }

    /** The lock goes last, so that a removal which is cut short can be finished by the next job. */
    private static void remove(Path directory) {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, file -> !file.endsWith(LOCK))) {
            for (Path file : files) {
                Files.deleteIfExists(file);
            }
            Files.deleteIfExists(directory.resolve(LOCK));
            Files.deleteIfExists(directory);
        } catch (IOException | DirectoryIteratorException e) {
            log("Cannot remove " + directory, e);
        }
    }

    @Override
    public void close() {
        remove(path);
        try {
            lock.close();
        } catch (IOException e) {
            log("Cannot unlock " + path, e);
        }
    }

    static void log(String message, Exception cause) {
        System.getLogger("dev.muster.cpu").log(Level.DEBUG, message, cause);
    }
}
