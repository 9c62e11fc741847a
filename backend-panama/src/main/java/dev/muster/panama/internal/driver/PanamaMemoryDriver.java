package dev.muster.panama.internal.driver;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.cuda.internal.MemoryDriver;
import dev.muster.cuda.internal.PinnedMemory;
import dev.muster.panama.internal.bindings.Cuda;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Memory through the generated bindings. */
record PanamaMemoryDriver(PanamaContext context) implements MemoryDriver {
    @Override
    public long allocate(long bytes) {
        return context.get("cuMemAlloc", address -> Cuda.cuMemAlloc_v2(address, bytes));
    }

    @Override
    public void free(long address) {
        context.call("cuMemFree", () -> Cuda.cuMemFree_v2(address));
    }

    @Override
    public long freeBytes() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment total = arena.allocate(JAVA_LONG);
            return context.get("cuMemGetInfo", free -> Cuda.cuMemGetInfo_v2(free, total));
        }
    }

    @Override
    @SuppressWarnings("restricted")
    public PinnedMemory allocatePinned(int bytes) {
        int flags = Cuda.CU_MEMHOSTALLOC_DEVICEMAP() | Cuda.CU_MEMHOSTALLOC_PORTABLE();
        MemorySegment host =
                ofAddress(context.get("cuMemHostAlloc", found -> Cuda.cuMemHostAlloc(found, bytes, flags)));
        long address =
                context.get("cuMemHostGetDevicePointer", found -> Cuda.cuMemHostGetDevicePointer_v2(found, host, 0));
        return new PinnedMemory(host.reinterpret(bytes), address);
    }

    @Override
    public void freePinned(PinnedMemory memory) {
        context.call("cuMemFreeHost", () -> Cuda.cuMemFreeHost(memory.host()));
    }
}
