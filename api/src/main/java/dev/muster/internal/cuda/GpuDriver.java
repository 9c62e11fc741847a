package dev.muster.internal.cuda;

/**
 * The driver's functions in the primary context of one GPU. Any thread may call them, and finds its current context as
 * it was. A refusal is a {@link DriverException}.
 */
public interface GpuDriver extends AutoCloseable {
    MemoryDriver memory();

    StreamDriver streams();

    int smCount();

    /** Enqueues the kernel that reduces runs of this GPU's memory. */
    void launch(Fold fold, int blocks, long stream);

    /** Unloads the kernels and lets go of the context. */
    @Override
    void close();
}
