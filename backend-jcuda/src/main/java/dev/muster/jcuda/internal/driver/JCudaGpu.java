package dev.muster.jcuda.internal.driver;

import dev.muster.internal.cuda.Fold;
import dev.muster.internal.cuda.GpuDriver;
import dev.muster.internal.cuda.StreamDriver;
import dev.muster.jcuda.internal.driver.Kernels.Arguments;

/** One GPU's primary context with the kernels loaded. */
public final class JCudaGpu implements GpuDriver {
    private final Context context;
    private final Kernels kernels;
    private final MemoryCalls memory;
    private final StreamCalls streams;

    public JCudaGpu(int ordinal) {
        context = new Context(ordinal);
        try {
            kernels = new Kernels(context);
        } catch (RuntimeException e) {
            context.close();
            throw e;
        }
        memory = new MemoryCalls(context);
        streams = new StreamCalls(context);
    }

    public Context context() {
        return context;
    }

    public Kernels kernels() {
        return kernels;
    }

    @Override
    public MemoryCalls memory() {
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
    public void launch(Fold fold, int blocks, long stream) {
        Arguments arguments = Kernels.argumentsFor(Kernel.LOCAL_FOLD);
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
