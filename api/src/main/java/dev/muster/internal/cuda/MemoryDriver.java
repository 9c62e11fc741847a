package dev.muster.internal.cuda;

/** The driver's functions for memory. Those that free may wait for every kernel of the context. */
public interface MemoryDriver {
    long allocate(long bytes);

    void free(long address);

    long freeBytes();

    Pinned allocatePinned(int bytes);

    void freePinned(Pinned memory);
}
