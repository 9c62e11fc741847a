package dev.muster.cpu.internal.scan;

import dev.muster.cpu.internal.reduce.VectorSupport;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.ScanKernelProvider;

/** Supplies the scan kernel {@code java}, which runs on any JVM and is fastest with the Vector API. */
public final class JavaKernelProvider implements ScanKernelProvider {
    /** For {@link java.util.ServiceLoader}. */
    public JavaKernelProvider() {}

    @Override
    public String name() {
        return "java";
    }

    @Override
    public Availability probe(Settings settings) {
        return Availability.available(VectorSupport.description());
    }

    @Override
    public ScanKernel open(RankContext rank) {
        return new JavaScanKernel(VectorSupport.obstacle().isEmpty());
    }
}
