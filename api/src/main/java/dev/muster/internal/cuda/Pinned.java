package dev.muster.internal.cuda;

import java.lang.foreign.MemorySegment;

/** Pinned host memory, and the address at which kernels see it. */
public record Pinned(MemorySegment host, long deviceAddress) {
    Pinned slice(long offset, long bytes) {
        return new Pinned(host.asSlice(offset, bytes), deviceAddress + offset);
    }
}
