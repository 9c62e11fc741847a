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

import dev.muster.cuda.internal.MemoryDriver;
import dev.muster.cuda.internal.PinnedMemory;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Optional;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUresult;

/** Memory through JCuda, and its IPC handles. */
public final class JCudaMemoryDriver implements MemoryDriver {
    private final JCudaContext context;

    /** A whole allocation, and its IPC handle in hexadecimal. Unlike the address, the handle is never used again. */
    public record Export(long base, long bytes, String handle) {}

    JCudaMemoryDriver(JCudaContext context) {
        this.context = context;
    }

    @Override
    public long allocate(long bytes) {
        CUdeviceptr address = new CUdeviceptr();
        context.call("cuMemAlloc", () -> cuMemAlloc(address, bytes));
        return JCudaHandles.valueOf(address);
    }

    @Override
    public void free(long address) {
        CUdeviceptr pointer = JCudaHandles.address(address);
        context.call("cuMemFree", () -> cuMemFree(pointer));
    }

    @Override
    public long freeBytes() {
        long[] free = new long[1];
        context.call("cuMemGetInfo", () -> cuMemGetInfo(free, new long[1]));
        return free[0];
    }

    @Override
    public PinnedMemory allocatePinned(int bytes) {
        Pointer host = new Pointer();
        CUdeviceptr device = new CUdeviceptr();
        context.call(
                "cuMemHostAlloc",
                () -> cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE));
        context.call("cuMemHostGetDevicePointer", () -> cuMemHostGetDevicePointer(device, host, 0));
        return new PinnedMemory(MemorySegment.ofBuffer(host.getByteBuffer(0, bytes)), JCudaHandles.valueOf(device));
    }

    @Override
    public void freePinned(PinnedMemory memory) {
        Pointer host = JCudaHandles.host(memory.host());
        context.call("cuMemFreeHost", () -> cuMemFreeHost(host));
    }

    /** Exports the allocation around an address, unless it is managed, pool or virtual memory, which cannot be. */
    public Optional<Export> export(long address) {
        CUdeviceptr inside = JCudaHandles.address(address);
        CUdeviceptr base = new CUdeviceptr();
        long[] bytes = new long[1];
        CUipcMemHandle handle = new CUipcMemHandle();
        if (context.attempt(() -> cuMemGetAddressRange(base, bytes, inside)) != CUresult.CUDA_SUCCESS
                || context.attempt(() -> cuIpcGetMemHandle(handle, base)) != CUresult.CUDA_SUCCESS) {
            return Optional.empty();
        }
        return Optional.of(new Export(
                JCudaHandles.valueOf(base), bytes[0], HexFormat.of().formatHex(JCudaHandles.bytesOf(handle))));
    }

    /** Maps an allocation of another process, and returns its address in this one. */
    public long open(String handle) {
        CUipcMemHandle theirs = new CUipcMemHandle();
        ByteBuffer.wrap(JCudaHandles.bytesOf(theirs)).put(HexFormat.of().parseHex(handle));
        CUdeviceptr address = new CUdeviceptr();
        context.call(
                "cuIpcOpenMemHandle", () -> cuIpcOpenMemHandle(address, theirs, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        return JCudaHandles.valueOf(address);
    }

    public void close(long mapped) {
        CUdeviceptr pointer = JCudaHandles.address(mapped);
        context.call("cuIpcCloseMemHandle", () -> cuIpcCloseMemHandle(pointer));
    }
}
