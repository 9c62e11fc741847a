package dev.muster.cpu.internal.memory;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.System.Logger.Level;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A rank's private directory of shared files, and the proof that the rank is alive.
 *
 * <p>The rank holds a lock on one file in it. The kernel drops that lock when the process ends, however it ends, and
 * keeps it while the process is stopped or collecting garbage. So peers can tell a death from a pause, even across PID
 * namespaces. What a killed rank left is removed by a peer that sees it die, and by any rank that starts or ends.
 *
 * <p>POSIX drops a process's lock as soon as the process closes any descriptor of the file. A JVM must therefore never
 * open the lock of one of its own ranks, and a directory's name says which JVM made it.
 */
public final class RankDirectory implements AutoCloseable {
    private static final String PREFIX = "muster-rank-";
    private static final String LOCK = "alive";
    private static final String DRAFT = "starting";

    /**
     * How often making the directory is tried. A rank that starts at the same moment may remove it as abandoned, but
     * only if it comes within microseconds.
     */
    private static final int MOST_ATTEMPTS = 16;

    private final Path root;
    private final Path path;
    private final UserPrincipal user;
    private final String prefixOfThisJvm = PREFIX + thisJvm() + "-";
    private final RandomAccessFile lock;
    private final ExitCleanup exitCleanup;

    /** The lock files of peers, kept open so that a death shows even when the process has no descriptor to spare. */
    private final Map<String, FileChannel> watched = new ConcurrentHashMap<>();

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
        this.root = root;
        path = root.resolve(
                prefixOfThisJvm + Long.toHexString(ThreadLocalRandom.current().nextLong()));
        Files.createDirectory(path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        // The file gets its name once it is locked, so that nobody takes a rank that is starting for a dead one.
        Path draft = path.resolve(DRAFT);
        try {
            lock = new RandomAccessFile(draft.toFile(), "rw");
        } catch (IOException e) {
            removeUnlocked(path);
            throw e;
        }
        try {
            if (lock.getChannel().tryLock() == null) {
                throw new IOException("cannot lock " + draft);
            }
            Files.move(draft, path.resolve(LOCK));
            user = Files.getOwner(path);
        } catch (IOException e) {
            removeOwn();
            throw e;
        }
        exitCleanup = new ExitCleanup(path, path.resolve(LOCK), () -> removeDeadSiblings(false));
        removeDeadSiblings(false);
    }

    /** Returns the directory under which ranks make theirs. */
    public static Path root(Settings settings) {
        return settings.get(Setting.SHARED_MEMORY_DIRECTORY).orElseGet(() -> {
            Path shm = Path.of("/dev/shm");
            return Files.isWritable(shm) ? shm : Path.of(System.getProperty("java.io.tmpdir"));
        });
    }

    /**
     * Returns a name for this JVM: its PID with its namespace and start time, which is unique among those who share a
     * root. It is never used to judge liveness.
     */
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

    /** Creates an empty file in this directory, which goes at the latest when the JVM exits. */
    public void createFile(Path file) throws IOException {
        exitCleanup.add(Files.createFile(file));
    }

    /** Returns another rank's directory, which need not have the same path in that rank's view. */
    public Path sibling(String name) {
        return path.resolveSibling(name);
    }

    /** Returns whether the rank of that name is a thread of this JVM. */
    public boolean isInThisJvm(String name) {
        return name.startsWith(prefixOfThisJvm);
    }

    /** Prepares {@link #isGone} to answer for a peer without opening anything, until this rank closes. */
    public synchronized void watch(String name) throws IOException {
        if (!isInThisJvm(name) && !watched.containsKey(name)) {
            try {
                watched.put(name, openLock(name));
            } catch (NoSuchFileException | AccessDeniedException e) {
                log("Cannot watch " + name, e);
            }
        }
    }

    private FileChannel openLock(String name) throws IOException {
        return FileChannel.open(sibling(name).resolve(LOCK), READ);
    }

    /** Returns whether the rank of that name is in another process, and has died or closed. In doubt it has not. */
    public boolean isGone(String name) {
        if (isInThisJvm(name)) {
            return false;
        }
        FileChannel kept = watched.get(name);
        if (kept != null) {
            return isUnlocked(kept);
        }
        try (FileChannel opened = openLock(name)) {
            return isUnlocked(opened);
        } catch (NoSuchFileException e) {
            return Files.notExists(sibling(name));
        } catch (IOException e) {
            return false;
        }
    }

    private static boolean isUnlocked(FileChannel lockFile) {
        try (FileLock probe = lockFile.tryLock(0, Long.MAX_VALUE, true)) {
            return probe != null;
        } catch (IOException | OverlappingFileLockException e) {
            return false;
        }
    }

    /** Removes the files of a peer if it is gone. */
    public void removeIfGone(String name) {
        if (isGone(name)) {
            remove(sibling(name));
        }
    }

    /** With {@code unlessAnotherWill}, leaves the work to any other rank of this JVM: a simulation has thousands. */
    private void removeDeadSiblings(boolean unlessAnotherWill) {
        try (DirectoryStream<Path> siblings = Files.newDirectoryStream(root, PREFIX + "*")) {
            for (Path sibling : siblings) {
                String name = String.valueOf(sibling.getFileName());
                if (isInThisJvm(name)) {
                    if (unlessAnotherWill) {
                        return;
                    }
                } else if (isDirectoryOf(user, sibling)) {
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
     * Removes a directory that has no lock. A rank that is killed before its lock has a name, or while it closes,
     * leaves a directory without one. A rank that is starting looks the same, but loses nothing: either its lock is in
     * place and the directory stays, or it finds its draft gone and starts again.
     */
    private static void removeUnlocked(Path directory) {
        try {
            Files.deleteIfExists(directory.resolve(DRAFT));
            Files.deleteIfExists(directory);
        } catch (IOException e) {
            log("Leaving " + directory, e);
        }
    }

    /**
     * Returns whether a path is a real directory of this user's. The root is open to all users, so a name in it may be
     * a link that somebody else planted.
     */
    private static boolean isDirectoryOf(UserPrincipal user, Path path) {
        try {
            return Files.isDirectory(path, NOFOLLOW_LINKS) && user.equals(Files.getOwner(path, NOFOLLOW_LINKS));
        } catch (IOException e) {
            return false;
        }
    }

    /**
     * Removes a directory. The lock goes last, so that a removal which is cut short can be finished by the next job.
     */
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
        removeOwn();
        exitCleanup.close();
        removeDeadSiblings(true);
        watched.values().forEach(RankDirectory::closeQuietly);
    }

    private void removeOwn() {
        remove(path);
        closeQuietly(lock);
    }

    private static void closeQuietly(Closeable lockFile) {
        try {
            lockFile.close();
        } catch (IOException e) {
            log("Cannot close a lock file", e);
        }
    }

    static void log(String message, Exception cause) {
        System.getLogger("dev.muster.cpu").log(Level.DEBUG, message, cause);
    }
}
