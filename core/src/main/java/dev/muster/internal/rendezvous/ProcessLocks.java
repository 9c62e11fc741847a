package dev.muster.internal.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * File locks as proof of life: the kernel drops them when a process ends, and keeps them while it is stopped.
 *
 * <p>Two kinds of holder are never judged. One is this process, because closing any descriptor of a file drops the
 * process's lock on it. The other is a process under another kernel, because a network file system may keep locks to
 * each host; a system that does not name its kernel's boot therefore takes no locks.
 */
final class ProcessLocks implements AutoCloseable {
    private static final Path BOOT_ID = Path.of("/proc/sys/kernel/random/boot_id");

    private final Queue<FileChannel> held = new ConcurrentLinkedQueue<>();
    private final Optional<String> kernel = kernel();
    private final String process = ProcessHandle.current().pid() + " "
            + ProcessHandle.current()
                    .info()
                    .startInstant()
                    .orElse(Instant.EPOCH)
                    .toEpochMilli();

    private static Optional<String> kernel() {
        try {
            return Optional.of(Files.readString(BOOT_ID).strip() + " ");
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Locks a file if that can be done, and returns the name of the holder, which others need to judge the lock. */
    Optional<byte[]> lock(Path file) {
        return kernel.filter(_ -> tryLock(file)).map(boot -> (boot + process).getBytes(UTF_8));
    }

    private boolean tryLock(Path file) {
        try {
            FileChannel channel = FileChannel.open(file, WRITE);
            held.add(channel);
            return channel.tryLock() != null;
        } catch (IOException e) {
            log("Cannot lock " + file + ", so peers will not see a death while a group forms", e);
            return false;
        }
    }

    /** Returns whether a file's holder is known to have lost its lock. */
    boolean isDropped(Path file, byte[] holder) {
        String name = new String(holder, UTF_8);
        if (kernel.filter(boot -> name.startsWith(boot) && !name.equals(boot + process))
                .isEmpty()) {
            return false;
        }
        try (FileChannel channel = FileChannel.open(file, READ)) {
            return channel.tryLock(0, Long.MAX_VALUE, true) != null;
        } catch (IOException | OverlappingFileLockException e) {
            return false;
        }
    }

    @Override
    public void close() {
        for (FileChannel channel = held.poll(); channel != null; channel = held.poll()) {
            try {
                channel.close();
            } catch (IOException e) {
                log("Cannot release a lock", e);
            }
        }
    }

    private static void log(String message, IOException cause) {
        System.getLogger("dev.muster").log(Level.DEBUG, message, cause);
    }
}
