package dev.muster.jcuda.internal.driver;

import static java.util.Objects.requireNonNull;
import static jcuda.driver.JCudaDriver.cuDeviceGetCount;
import static jcuda.driver.JCudaDriver.cuDriverGetVersion;
import static jcuda.driver.JCudaDriver.cuInit;

import dev.muster.cuda.internal.CudaDriverException;
import dev.muster.cuda.internal.CudaDriverFile;
import dev.muster.cuda.internal.GpuSelection;
import dev.muster.provider.Availability;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;
import jcuda.JCudaVersion;
import jcuda.LibUtils;

/** Finds and starts the driver. Nothing native is loaded on a machine that has none. */
public final class JCudaLoader {
    private static final int LEAST_VERSION = 12040;
    private static final String REMEDY = "install an NVIDIA driver for CUDA 12.4 or later";

    private JCudaLoader() {}

    /** Starts the driver if there is one, and says what it found. */
    public static Availability probe() {
        if (!System.getProperty("os.name").equals("Linux")) {
            return Availability.unavailable("CUDA IPC needs Linux", "use host memory here");
        }
        if (!CudaDriverFile.isInstalled()) {
            return Availability.unavailable(
                    CudaDriverFile.SONAME + " was not found", REMEDY + ", or add it to LD_LIBRARY_PATH");
        }
        try {
            unpackNatives();
            return start();
        } catch (CudaDriverException e) {
            return GpuSelection.availability(e);
        } catch (IOException | LinkageError | IllegalCallerException e) {
            String reason = e.toString().lines().findFirst().orElseThrow();
            return Availability.unavailable(
                    "JCuda's natives could not be loaded (" + reason + ")",
                    "they need x86-64, --enable-native-access and a java.io.tmpdir that allows executables");
        }
    }

    private static Availability start() {
        int[] version = new int[1];
        JCudaResults.check("cuDriverGetVersion", () -> cuDriverGetVersion(version));
        String release = "CUDA " + version[0] / 1000 + "." + version[0] % 1000 / 10;
        if (version[0] < LEAST_VERSION) {
            return Availability.unavailable("the driver is for " + release, REMEDY);
        }
        JCudaResults.check("cuInit", () -> cuInit(0));
        return GpuSelection.availability(release, gpuCount());
    }

    /** Returns the number of visible GPUs. The driver has been started. */
    public static int gpuCount() {
        int[] count = new int[1];
        JCudaResults.check("cuDeviceGetCount", () -> cuDeviceGetCount(count));
        return count[0];
    }

    /**
     * Puts the natives where JCuda looks for them, in one step. JCuda would write them there itself, and a rank that
     * starts at the same moment would load half a library.
     */
    private static void unpackNatives() throws IOException {
        String name =
                LibUtils.createLibraryFileName(LibUtils.createPlatformLibraryName("JCudaDriver-" + JCudaVersion.get()));
        Path target = Path.of(System.getProperty("java.io.tmpdir"), name);
        if (Files.exists(target)) {
            return;
        }
        try (InputStream library =
                requireNonNull(JCudaLoader.class.getClassLoader()).getResourceAsStream("lib/" + name)) {
            if (library != null) {
                Path draft = target.resolveSibling(name + "." + UUID.randomUUID());
                Files.copy(library, draft);
                Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
            }
        }
    }
}
