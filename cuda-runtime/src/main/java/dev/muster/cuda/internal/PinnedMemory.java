package dev.muster.cuda.internal;

import java.lang.foreign.MemorySegment;

/** Pinned host memory, and the address at which kernels see it. */
public record PinnedMemory(MemorySegment host, long deviceAddress) {
    PinnedMemory slice(long offset, long bytes) {
        return new PinnedMemory(host.asSlice(offset, bytes), deviceAddress + offset);
    }
}
