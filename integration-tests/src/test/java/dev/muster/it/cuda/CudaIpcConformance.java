package dev.muster.it.cuda;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveProvider;
import dev.muster.jcuda.internal.collective.CudaIpcProvider;
import dev.muster.provider.Setting;
import dev.muster.testkit.CollectiveConformance;

/** The whole testkit on {@code cuda-ipc}. {@link GpuSuite} runs it. */
class CudaIpcConformance extends CollectiveConformance {
    @Override
    protected CollectiveProvider provider() {
        return new CudaIpcProvider();
    }

    @Override
    protected long largestBytes() {
        return lastThreshold();
    }

    /** With smaller slots the thresholds are lower, and the sweep need not go as far. */
    static long lastThreshold() {
        return JoinOptions.defaults()
                .settings()
                .get(Setting.STAGING_BYTES)
                .map(slot -> 8L * slot)
                .orElse(4L << 20);
    }
}
