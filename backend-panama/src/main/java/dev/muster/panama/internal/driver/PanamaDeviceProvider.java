package dev.muster.panama.internal.driver;

import dev.muster.cuda.internal.CudaDevice;
import dev.muster.cuda.internal.GpuResources;
import dev.muster.cuda.internal.GpuSelection;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;

/** Supplies CUDA memory through the foreign function API. */
public final class PanamaDeviceProvider implements DeviceProvider {
    /** For {@link java.util.ServiceLoader}. */
    public PanamaDeviceProvider() {}

    @Override
    public String name() {
        return "panama";
    }

    /** NCCL takes any device's memory, so this one gives way to a device whose backend prefers its own. */
    @Override
    public int priority() {
        return -10;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Availability probe(Settings settings) {
        return CudaLibrary.probe(settings);
    }

    @Override
    public Device open(RankContext rank) {
        int ordinal = GpuSelection.ordinal(rank, CudaLibrary.gpuCount());
        return new CudaDevice(rank.shared(
                GpuResources.class, () -> new GpuResources(ordinal, PanamaGpu.class, () -> new PanamaGpu(rank))));
    }
}
