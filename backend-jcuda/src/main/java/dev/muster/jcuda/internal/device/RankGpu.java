package dev.muster.jcuda.internal.device;

import dev.muster.internal.cuda.GpuChoice;
import dev.muster.internal.cuda.GpuResources;
import dev.muster.jcuda.internal.driver.Context;
import dev.muster.jcuda.internal.driver.Driver;
import dev.muster.jcuda.internal.driver.JCudaGpu;
import dev.muster.jcuda.internal.driver.Kernels;
import dev.muster.jcuda.internal.driver.MemoryCalls;
import dev.muster.provider.RankContext;

/** A rank's GPU as its device and its groups share it: the pools, and what only the collectives need of the driver. */
public final class RankGpu implements AutoCloseable {
    private final JCudaGpu driver;
    private final GpuResources resources;

    private RankGpu(int ordinal) {
        driver = new JCudaGpu(ordinal);
        resources = new GpuResources(driver);
    }

    /** Returns the rank's GPU, opening it at the first request. */
    public static RankGpu of(RankContext rank) {
        return rank.shared(RankGpu.class, () -> new RankGpu(GpuChoice.ordinal(rank, Driver.gpuCount())));
    }

    public Context context() {
        return driver.context();
    }

    public MemoryCalls memoryCalls() {
        return driver.memory();
    }

    public Kernels kernels() {
        return driver.kernels();
    }

    public GpuResources resources() {
        return resources;
    }

    @Override
    public void close() {
        resources.close();
    }
}
