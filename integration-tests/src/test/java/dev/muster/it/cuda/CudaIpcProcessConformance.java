package dev.muster.it.cuda;

import dev.muster.collective.CollectiveProvider;
import dev.muster.jcuda.internal.collective.CudaIpcProvider;

/** The whole testkit on {@code cuda-ipc}, between processes. {@link GpuSuite} runs it. */
class CudaIpcProcessConformance extends GpuProcessConformance {
    @Override
    protected CollectiveProvider provider() {
        return new CudaIpcProvider();
    }

    @Override
    protected long largestBytes() {
        return CudaIpcConformance.lastThreshold();
    }
}
