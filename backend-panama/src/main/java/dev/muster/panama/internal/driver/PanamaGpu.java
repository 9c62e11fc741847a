package dev.muster.panama.internal.driver;

import dev.muster.cuda.internal.GpuDriver;
import dev.muster.cuda.internal.LocalFold;
import dev.muster.cuda.internal.MemoryDriver;
import dev.muster.cuda.internal.StreamDriver;
import dev.muster.panama.internal.bindings.Cuda;
import dev.muster.provider.RankContext;
import dev.muster.provider.UnavailableException;

/** One GPU's primary context with the kernel loaded, which all ranks of the process on that GPU share. */
final class PanamaGpu implements GpuDriver {
    private static final int LEAST_MAJOR = 7;

    private final PanamaContext context;
    private final int smCount;
    private final FoldKernel kernel;
    private final PanamaStreamDriver streams;

    PanamaGpu(RankContext rank) {
        context = new PanamaContext(rank);
        try {
            int major = context.attribute(Cuda.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR());
            if (major < LEAST_MAJOR) {
                throw new UnavailableException("the GPU of rank " + rank.worldRank() + " has compute capability "
                        + major + ".x, and the device needs " + LEAST_MAJOR + ".0 or later");
            }
            smCount = context.attribute(Cuda.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT());
            kernel = new FoldKernel(context);
        } catch (RuntimeException e) {
            context.close();
            throw e;
        }
        streams = new PanamaStreamDriver(context, new HostCallbacks());
    }

    @Override
    public MemoryDriver memory() {
        return new PanamaMemoryDriver(context);
    }

    @Override
    public StreamDriver streams() {
        return streams;
    }

    @Override
    public int smCount() {
        return smCount;
    }

    @Override
    public void launch(LocalFold fold, int blocks, long stream) {
        kernel.launch(fold, blocks, stream);
    }

    /** If unloading fails, so has the context, and whether a task is still running is unknown: its function stays. */
    @Override
    public void close() {
        try (context) {
            kernel.close();
            streams.tasks().close();
        }
    }
}
