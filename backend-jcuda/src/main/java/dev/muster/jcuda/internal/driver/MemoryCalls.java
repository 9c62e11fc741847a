package dev.muster.jcuda.internal.driver;

import static jcuda.driver.CUipcMem_flags.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
import static jcuda.driver.JCudaDriver.CU_MEMHOSTALLOC_DEVICEMAP;
import static jcuda.driver.JCudaDriver.CU_MEMHOSTALLOC_PORTABLE;
import static jcuda.driver.JCudaDriver.cuIpcCloseMemHandle;
import static jcuda.driver.JCudaDriver.cuIpcGetMemHandle;
import static jcuda.driver.JCudaDriver.cuIpcOpenMemHandle;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuMemFreeHost;
import static jcuda.driver.JCudaDriver.cuMemGetAddressRange;
import static jcuda.driver.JCudaDriver.cuMemGetInfo;
import static jcuda.driver.JCudaDriver.cuMemHostAlloc;
import static jcuda.driver.JCudaDriver.cuMemHostGetDevicePointer;

import dev.muster.internal.cuda.MemoryDriver;
import dev.muster.internal.cuda.Pinned;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Optional;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUresult;

/** Memory through JCuda, and its IPC handles. */
public final class MemoryCalls implements MemoryDriver {
    private final Context context;

    /** A whole allocation, and its IPC handle in hexadecimal. Unlike the address, the handle is never used again. */
    public record Export(long base, long bytes, String handle) {}

    MemoryCalls(Context context) {
        this.context = context;
    }

    @Override
    public long allocate(long bytes) {
        CUdeviceptr address = new CUdeviceptr();
        context.call("cuMemAlloc", () -> cuMemAlloc(address, bytes));
        return Handles.valueOf(address);
    }

    @Override
    public void free(long address) {
        CUdeviceptr pointer = Handles.address(address);
        context.call("cuMemFree", () -> cuMemFree(pointer));
    }

    @Override
    public long freeBytes() {
        long[] free = new long[1];
        context.call("cuMemGetInfo", () -> cuMemGetInfo(free, new long[1]));
        return free[0];
    }

    @Override
    public Pinned allocatePinned(int bytes) {
        Pointer host = new Pointer();
        CUdeviceptr device = new CUdeviceptr();
        context.call(
                "cuMemHostAlloc",
                () -> cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE));
        context.call("cuMemHostGetDevicePointer", () -> cuMemHostGetDevicePointer(device, host, 0));
        return new Pinned(MemorySegment.ofBuffer(host.getByteBuffer(0, bytes)), Handles.valueOf(device));
    }

    @Override
    public void freePinned(Pinned memory) {
        Pointer host = Handles.host(memory.host());
        context.call("cuMemFreeHost", () -> cuMemFreeHost(host));
    }

    /** Exports the allocation around an address, unless it is managed, pool or virtual memory, which cannot be. */
    public Optional<Export> export(long address) {
        CUdeviceptr inside = Handles.address(address);
        CUdeviceptr base = new CUdeviceptr();
        long[] bytes = new long[1];
        CUipcMemHandle handle = new CUipcMemHandle();
        if (context.attempt(() -> cuMemGetAddressRange(base, bytes, inside)) != CUresult.CUDA_SUCCESS
                || context.attempt(() -> cuIpcGetMemHandle(handle, base)) != CUresult.CUDA_SUCCESS) {
            return Optional.empty();
        }
        return Optional.of(
                new Export(Handles.valueOf(base), bytes[0], HexFormat.of().formatHex(Handles.bytesOf(handle))));
    }

    /** Maps an allocation of another process, and returns its address in this one. */
    public long open(String handle) {
        CUipcMemHandle theirs = new CUipcMemHandle();
        ByteBuffer.wrap(Handles.bytesOf(theirs)).put(HexFormat.of().parseHex(handle));
        CUdeviceptr address = new CUdeviceptr();
        context.call(
                "cuIpcOpenMemHandle", () -> cuIpcOpenMemHandle(address, theirs, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        return Handles.valueOf(address);
    }

    public void close(long mapped) {
        CUdeviceptr pointer = Handles.address(mapped);
        context.call("cuIpcCloseMemHandle", () -> cuIpcCloseMemHandle(pointer));
    }
}
