package dev.muster.jcuda.internal.device;

import dev.muster.cuda.internal.CudaDevice;
import dev.muster.jcuda.internal.driver.JCudaLoader;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;

/** Supplies CUDA memory through JCuda. */
public final class JCudaDeviceProvider implements DeviceProvider {
    /** For {@link java.util.ServiceLoader}. */
    public JCudaDeviceProvider() {}

    @Override
    public String name() {
        return "jcuda";
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Availability probe(Settings settings) {
        return JCudaLoader.probe();
    }

    @Override
    public Device open(RankContext rank) {
        return new CudaDevice(RankGpu.of(rank).resources());
    }
}
