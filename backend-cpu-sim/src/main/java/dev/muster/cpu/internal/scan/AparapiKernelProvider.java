package dev.muster.cpu.internal.scan;

import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.ScanKernelProvider;
import java.util.Optional;

/** Supplies the scan kernel {@code aparapi}. Aparapi is optional, so nothing here refers to its classes. */
public final class AparapiKernelProvider implements ScanKernelProvider {
    /** The OpenCL device, by its number or a part of its name; by default the one that Aparapi prefers. */
    static final Setting<String> DEVICE = Setting.ofString("MUSTER_OPENCL_DEVICE");

    /** The size of Aparapi's thread pool, which runs the kernel where OpenCL cannot; by default one for each core. */
    private static final Setting<Integer> THREADS = Setting.ofInt("MUSTER_SCAN_THREADS", 1, 256);

    /** For {@link java.util.ServiceLoader}. */
    public AparapiKernelProvider() {}

    @Override
    public String name() {
        return "aparapi";
    }

    @Override
    public Availability probe(Settings settings) {
        return aparapi().isPresent()
                ? Availability.available()
                : Availability.unavailable(
                        "Aparapi is not on the class path",
                        "add the dependency com.aparapi:aparapi:3.0.2, or use scan_backend: java");
    }

    @Override
    public ScanKernel open(RankContext rank) {
        // Aparapi has no stable module name to require, and reads a kernel's fields by reflection.
        Module aparapi = aparapi().orElseThrow();
        getClass().getModule().addReads(aparapi).addOpens(getClass().getPackageName(), aparapi);
        int threads = rank.settings().get(THREADS).orElseGet(Runtime.getRuntime()::availableProcessors);
        String device = rank.settings().get(DEVICE).orElse(null);
        return new AparapiScanKernel(new AparapiRuntime(true, device, threads), AparapiScanKernel.BLOCK_ELEMENTS);
    }

    private Optional<Module> aparapi() {
        try {
            return Optional.of(
                    Class.forName("com.aparapi.Kernel", false, getClass().getClassLoader())
                            .getModule());
        } catch (ClassNotFoundException | LinkageError e) {
            return Optional.empty();
        }
    }
}
