package dev.muster.launch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.muster.provider.MusterException;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * A job's private directory, with its rendezvous and its shared memory.
 *
 * <p>The {@link ProcessReaper} removes it. Should that be killed along with the launcher, the next job does: a launcher holds a
 * lock in its directory for as long as it lives.
 */
final class JobDirectory implements AutoCloseable {
    private static final String PREFIX = "muster-job-";
    private static final String LOCK = "alive";

    private final Path path;
    private final FileChannel lock;

    private JobDirectory(Path root) throws IOException {
        String prefixOfThisJvm = PREFIX + ProcessHandle.current().pid() + "-";
        path = Files.createTempDirectory(root, prefixOfThisJvm).toAbsolutePath();
        // The file gets its name once it is locked, so that nobody takes a job that is starting for a dead one.
        Path draft = path.resolve("starting");
        lock = FileChannel.open(draft, CREATE_NEW, WRITE);
        lock.lock();
        Files.move(draft, path.resolve(LOCK));
        Files.createDirectory(rendezvous());
        Files.createDirectory(memory());
        UserPrincipal user = Files.getOwner(path);
        try (DirectoryStream<Path> jobs = Files.newDirectoryStream(root, PREFIX + "*")) {
            for (Path job : jobs) {
                // To open and close a lock file of this JVM's own would release it.
                if (!String.valueOf(job.getFileName()).startsWith(prefixOfThisJvm) && isAbandoned(job, user)) {
                    remove(job);
                }
            }
        }
    }

    static JobDirectory create(Settings settings) {
        Path shm = Path.of("/dev/shm");
        String variable = Setting.SHARED_MEMORY_DIRECTORY.variable();
        Path root = settings.get(Setting.SHARED_MEMORY_DIRECTORY)
                .orElseGet(() -> Files.isWritable(shm) ? shm : Path.of(System.getProperty("java.io.tmpdir")));
        String remedy = "; set " + variable + " to a directory that you can write to";
        if (!Files.isDirectory(root) || !Files.isWritable(root)) {
            throw new IllegalArgumentException(root + " is not a writable directory" + remedy);
        }
        try {
            return new JobDirectory(root);
        } catch (IOException e) {
            throw new MusterException(
                    "cannot make the job's directory in " + root + " (" + e + "); " + variable
                            + " can name another place",
                    e);
        }
    }

    Path path() {
        return path;
    }

    Path rendezvous() {
        return path.resolve("rendezvous");
    }

    Path memory() {
        return path.resolve("memory");
    }

    /** The root is open to all users, so a name in it may be a link that somebody else planted. In doubt it stays. */
    private static boolean isAbandoned(Path job, UserPrincipal user) {
        try {
            if (!Files.isDirectory(job, NOFOLLOW_LINKS) || !user.equals(Files.getOwner(job, NOFOLLOW_LINKS))) {
                return false;
            }
            try (FileChannel channel = FileChannel.open(job.resolve(LOCK), READ)) {
                return channel.tryLock(0, Long.MAX_VALUE, true) != null;
            }
        } catch (IOException e) {
            return false;
        }
    }

    private static void remove(Path directory) {
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        } catch (IOException | UncheckedIOException e) {
            log("Cannot remove " + directory, e);
        }
    }

    @Override
    public void close() {
        if (Files.exists(path)) {
            remove(path);
        }
        try {
            lock.close();
        } catch (IOException e) {
            log("Cannot unlock " + path, e);
        }
    }

    private static void log(String message, Exception cause) {
        System.getLogger("dev.muster").log(Level.DEBUG, message, cause);
    }
}
