package dev.muster.cuda.internal;

/** The driver's functions for memory. Those that free may wait for every kernel of the context. */
public interface MemoryDriver {
    long allocate(long bytes);

    void free(long address);

    long freeBytes();

    PinnedMemory allocatePinned(int bytes);

    void freePinned(PinnedMemory memory);
}
