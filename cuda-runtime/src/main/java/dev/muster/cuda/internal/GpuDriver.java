package dev.muster.cuda.internal;

/**
 * The driver's functions in the primary context of one GPU. Any thread may call them, and finds its current context as
 * it was. A refusal is a {@link CudaDriverException}.
 */
public interface GpuDriver extends AutoCloseable {
    MemoryDriver memory();

    StreamDriver streams();

    int smCount();

    /** Enqueues the kernel that reduces runs of this GPU's memory. */
    void launch(LocalFold fold, int blocks, long stream);

    /** Unloads the kernels and lets go of the context. */
    @Override
    void close();
}
