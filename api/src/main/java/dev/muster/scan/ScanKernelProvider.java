package dev.muster.scan;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;

/**
 * Supplies a {@link ScanKernel}. Its name is the value of {@code scan_backend} that selects it. Safe for
 * concurrent use.
 */
public interface ScanKernelProvider extends MusterProvider {
    /** Opens a kernel, which is the caller's to close. It is called only after a probe has succeeded. */
    ScanKernel open(RankContext rank);
}
