package dev.muster.panama.internal.green;

import dev.muster.cuda.internal.CudaDriverFile;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.panama.internal.driver.BindingCheck;
import dev.muster.panama.internal.driver.CudaLibrary;
import dev.muster.panama.internal.driver.PanamaContext;
import dev.muster.partition.PartitionPlan;
import dev.muster.partition.PartitionedStreams;
import dev.muster.partition.PartitionedStreamsProvider;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;

/** Supplies SM partitions of a real GPU, as green contexts. */
public final class GreenContextProvider implements PartitionedStreamsProvider {
    private static final int LEAST_VERSION = 12040;
    private static final String REMEDY = "SM partitions need an NVIDIA driver for CUDA 12.4 or later";

    /** For {@link java.util.ServiceLoader}. */
    public GreenContextProvider() {}

    @Override
    public String name() {
        return "green-contexts";
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Availability probe(Settings settings) {
        Availability driver = CudaLibrary.probe(settings);
        if (!driver.isAvailable()) {
            return driver;
        }
        if (CudaLibrary.version() < LEAST_VERSION) {
            return Availability.unavailable("the driver is for " + CudaLibrary.release(), REMEDY);
        }
        try {
            BindingCheck.require(CudaLibrary.load(settings), CudaDriverFile.SONAME, GreenContext.functions());
            return driver;
        } catch (UnavailableException e) {
            return Availability.unavailable(String.valueOf(e.getMessage()), REMEDY);
        }
    }

    @Override
    public PartitionedStreams open(RankContext rank, Device device, PartitionPlan plan) {
        return new GreenPartitions(new PanamaContext(rank), device);
    }
}
