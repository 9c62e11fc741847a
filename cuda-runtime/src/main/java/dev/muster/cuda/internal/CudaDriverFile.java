package dev.muster.cuda.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** The driver's library as a file. */
public final class CudaDriverFile {
    public static final String SONAME = "libcuda.so.1";

    private CudaDriverFile() {}

    /** Looks where the dynamic linker would. Asking the linker itself makes the JVM warn of native access. */
    public static boolean isInstalled() {
        // The property begins with LD_LIBRARY_PATH, unless it was set by hand.
        String path = System.getProperty("java.library.path", "") + ":/usr/lib/x86_64-linux-gnu:/usr/lib64";
        return Pattern.compile(":").splitAsStream(path).anyMatch(place -> Files.exists(Path.of(place, SONAME)))
                || names(Path.of("/etc/ld.so.cache"), SONAME)
                || names(Path.of("/proc/self/maps"), "/libcuda.so");
    }

    private static boolean names(Path file, String text) {
        try {
            return Files.readString(file, ISO_8859_1).contains(text);
        } catch (IOException e) {
            return false;
        }
    }
}
