package dev.muster.panama.internal.driver;

import static java.lang.foreign.ValueLayout.ADDRESS;

import dev.muster.cuda.internal.CudaDriverException;
import dev.muster.cuda.internal.CudaDriverFile;
import dev.muster.cuda.internal.GpuSelection;
import dev.muster.panama.internal.bindings.Cuda;
import dev.muster.panama.internal.library.Library;
import dev.muster.panama.internal.library.LibraryFinder;
import dev.muster.provider.Availability;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** Finds and starts the driver. Nothing may touch {@link Cuda} before a probe has succeeded. */
public final class CudaLibrary {
    private static final Setting<Path> LIBRARY = Setting.ofPath("MUSTER_CUDA_LIBRARY");
    private static final int LEAST_VERSION = 12000;
    private static final String REMEDY = "install an NVIDIA driver for CUDA 12 or later";

    private CudaLibrary() {}

    /** Starts the driver if there is one, and says what it found. */
    public static Availability probe(Settings settings) {
        try {
            BindingCheck.require(load(settings), CudaDriverFile.SONAME, BindingCheck.functions(Cuda.class));
            if (version() < LEAST_VERSION) {
                return Availability.unavailable("the driver is for " + release(), REMEDY);
            }
            check("cuInit", Cuda.cuInit(0));
            return GpuSelection.availability(release(), gpuCount());
        } catch (UnavailableException e) {
            return Availability.unavailable(String.valueOf(e.getMessage()), REMEDY + ", or name it in " + LIBRARY);
        } catch (CudaDriverException e) {
            return GpuSelection.availability(e);
        }
    }

    /** Returns the library, or throws {@link UnavailableException}. */
    public static Library load(Settings settings) {
        // A search would make the JVM warn those who have neither a GPU nor a reason to enable native access.
        if (!CudaLibrary.class.getModule().isNativeAccessEnabled()
                && settings.get(LIBRARY).isEmpty()
                && !CudaDriverFile.isInstalled()) {
            throw new UnavailableException("there is no " + CudaDriverFile.SONAME + " on the loader's path");
        }
        return new LibraryFinder(LIBRARY, CudaDriverFile.SONAME).load(settings);
    }

    /** Returns the newest CUDA that the driver serves, as 12040 for 12.4. */
    public static int version() {
        return OutParameters.ofInt(version -> check("cuDriverGetVersion", Cuda.cuDriverGetVersion(version)));
    }

    /** Returns the same as words. */
    public static String release() {
        int version = version();
        return "CUDA " + version / 1000 + "." + version % 1000 / 10;
    }

    static int gpuCount() {
        return OutParameters.ofInt(count -> check("cuDeviceGetCount", Cuda.cuDeviceGetCount(count)));
    }

    /** Throws unless a function has succeeded. */
    public static void check(String function, int code) {
        if (code != Cuda.CUDA_SUCCESS()) {
            throw new CudaDriverException(function, nameOf(code), code);
        }
    }

    private static String nameOf(int code) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(ADDRESS);
            return Cuda.cuGetErrorName(code, name) == Cuda.CUDA_SUCCESS()
                    ? name.get(Cuda.C_POINTER, 0).getString(0)
                    : "an unknown error";
        }
    }
}
