package dev.muster.jcuda.internal.driver;

import dev.muster.cuda.internal.GpuDriver;
import dev.muster.cuda.internal.LocalFold;
import dev.muster.cuda.internal.StreamDriver;
import dev.muster.jcuda.internal.driver.KernelModule.Arguments;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One GPU's primary context with the kernels loaded, which all ranks of the process on that GPU share. */
public final class JCudaGpu implements GpuDriver {
    private final JCudaContext context;
    private final KernelModule kernels;
    private final JCudaMemoryDriver memory;
    private final JCudaStreamDriver streams;
    private final AtomicInteger ranks = new AtomicInteger();

    public JCudaGpu(int ordinal, @Nullable Path kernelFile) {
        context = new JCudaContext(ordinal);
        try {
            kernels = new KernelModule(context, kernelFile);
        } catch (RuntimeException e) {
            context.close();
            throw e;
        }
        memory = new JCudaMemoryDriver(context);
        streams = new JCudaStreamDriver(context);
    }

    public JCudaContext context() {
        return context;
    }

    /** Returns the number of open ranks whose kernels compete for this GPU's SMs, which those ranks keep up to date. */
    public AtomicInteger ranks() {
        return ranks;
    }

    public KernelModule kernels() {
        return kernels;
    }

    @Override
    public JCudaMemoryDriver memory() {
        return memory;
    }

    @Override
    public StreamDriver streams() {
        return streams;
    }

    @Override
    public int smCount() {
        return context.smCount();
    }

    @Override
    public void launch(LocalFold fold, int blocks, long stream) {
        Arguments arguments = KernelModule.argumentsFor(CudaKernel.LOCAL_FOLD);
        fold.writeTo(arguments.bytes());
        kernels.launch(arguments, blocks, stream);
    }

    @Override
    public void close() {
        try (context) {
            kernels.close();
        }
    }
}
