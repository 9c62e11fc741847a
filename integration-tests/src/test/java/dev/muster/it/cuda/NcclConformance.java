package dev.muster.it.cuda;

import dev.muster.collective.CollectiveProvider;
import dev.muster.panama.internal.nccl.NcclProvider;
import dev.muster.testkit.CollectiveConformance;

/** The whole testkit on {@code nccl}. {@link GpuSuite} runs it. */
class NcclConformance extends CollectiveConformance {
    /** The backend has no thresholds of its own. This is past the device's pinned page. */
    static final long LARGEST_BYTES = 1 << 20;

    @Override
    protected CollectiveProvider provider() {
        return new NcclProvider();
    }

    @Override
    protected long largestBytes() {
        return LARGEST_BYTES;
    }
}
