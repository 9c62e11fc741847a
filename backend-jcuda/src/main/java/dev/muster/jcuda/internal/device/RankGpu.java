package dev.muster.jcuda.internal.device;

import dev.muster.cuda.internal.GpuResources;
import dev.muster.cuda.internal.GpuSelection;
import dev.muster.jcuda.internal.driver.JCudaContext;
import dev.muster.jcuda.internal.driver.JCudaGpu;
import dev.muster.jcuda.internal.driver.JCudaLoader;
import dev.muster.jcuda.internal.driver.JCudaMemoryDriver;
import dev.muster.jcuda.internal.driver.KernelModule;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A rank's GPU as its device and its groups share it: the pools, and what only the collectives need of the driver. */
public final class RankGpu implements AutoCloseable {
    /** PTX or a cubin that replaces the kernels in the jar. */
    private static final Setting<Path> KERNELS = Setting.ofPath("MUSTER_CUDA_KERNELS");

    private final JCudaGpu driver;
    private final GpuResources resources;

    private RankGpu(RankContext rank) {
        int ordinal = GpuSelection.ordinal(rank, JCudaLoader.gpuCount());
        Optional<Path> kernels = rank.settings().get(KERNELS);
        resources = new GpuResources(
                ordinal, List.of(JCudaGpu.class, kernels), () -> new JCudaGpu(ordinal, kernels.orElse(null)));
        driver = (JCudaGpu) resources.driver();
        driver.ranks().incrementAndGet();
    }

    /** Returns the rank's GPU, opening it at the first request. */
    public static RankGpu of(RankContext rank) {
        return rank.shared(RankGpu.class, () -> new RankGpu(rank));
    }

    /** Returns how many ranks of this process are on the GPU, this one included. */
    public int sharers() {
        return driver.ranks().get();
    }

    public JCudaContext context() {
        return driver.context();
    }

    public JCudaMemoryDriver memoryCalls() {
        return driver.memory();
    }

    public KernelModule kernels() {
        return driver.kernels();
    }

    public GpuResources resources() {
        return resources;
    }

    @Override
    public void close() {
        driver.ranks().decrementAndGet();
        resources.close();
    }
}
