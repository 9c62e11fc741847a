package dev.muster.testkit.internal;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/**
 * A number that the ranks of a rule share without the backend under test, be they threads or processes. It is the
 * length of a file. No channel touches that file, since an interrupt would close it.
 */
final class FileCounter {
    private final File file;

    FileCounter(Path file) {
        this.file = file.toFile();
    }

    void increment() {
        try (OutputStream end = new FileOutputStream(file, true)) {
            end.write(0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    long get() {
        return file.length();
    }

    void await(long least) throws InterruptedException {
        Polling.until(() -> get() >= least);
    }
}
