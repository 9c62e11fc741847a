package dev.muster.jcuda.internal.driver;

import static jcuda.driver.CUevent_flags.CU_EVENT_DISABLE_TIMING;
import static jcuda.driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE;
import static jcuda.driver.CUstream_flags.CU_STREAM_NON_BLOCKING;
import static jcuda.driver.JCudaDriver.cuEventCreate;
import static jcuda.driver.JCudaDriver.cuEventDestroy;
import static jcuda.driver.JCudaDriver.cuEventQuery;
import static jcuda.driver.JCudaDriver.cuEventRecord;
import static jcuda.driver.JCudaDriver.cuLaunchHostFunc;
import static jcuda.driver.JCudaDriver.cuMemcpyDtoDAsync;
import static jcuda.driver.JCudaDriver.cuMemcpyDtoHAsync;
import static jcuda.driver.JCudaDriver.cuMemcpyHtoDAsync;
import static jcuda.driver.JCudaDriver.cuMemsetD8Async;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamIsCapturing;
import static jcuda.driver.JCudaDriver.cuStreamQuery;
import static jcuda.driver.JCudaDriver.cuStreamWaitEvent;

import dev.muster.cuda.internal.StreamDriver;
import java.lang.foreign.MemorySegment;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUevent;
import jcuda.driver.CUhostFn;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;

/** Streams and events through JCuda. */
final class JCudaStreamDriver implements StreamDriver {
    private final JCudaContext context;

    JCudaStreamDriver(JCudaContext context) {
        this.context = context;
    }

    @Override
    public long newStream() {
        CUstream stream = new CUstream();
        context.call("cuStreamCreate", () -> cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
        return JCudaHandles.valueOf(stream);
    }

    @Override
    public void destroyStream(long handle) {
        CUstream stream = JCudaHandles.stream(handle);
        context.attempt(() -> cuStreamDestroy(stream));
    }

    @Override
    public boolean isIdle(long handle) {
        CUstream stream = JCudaHandles.stream(handle);
        return isReady("cuStreamQuery", () -> cuStreamQuery(stream));
    }

    @Override
    public boolean isCapturing(long handle) {
        CUstream stream = JCudaHandles.stream(handle);
        int[] status = new int[1];
        int code = context.onStream(handle, () -> cuStreamIsCapturing(stream, status));
        // The default stream answers so while a stream that takes turns with it is capturing.
        if (code == CUresult.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
            return true;
        }
        JCudaResults.check("cuStreamIsCapturing", code);
        return status[0] != CU_STREAM_CAPTURE_STATUS_NONE;
    }

    @Override
    public long newEvent() {
        CUevent event = new CUevent();
        context.call("cuEventCreate", () -> cuEventCreate(event, CU_EVENT_DISABLE_TIMING));
        return JCudaHandles.valueOf(event);
    }

    @Override
    public void destroyEvent(long handle) {
        CUevent event = JCudaHandles.event(handle);
        context.call("cuEventDestroy", () -> cuEventDestroy(event));
    }

    @Override
    public boolean isComplete(long handle) {
        CUevent event = JCudaHandles.event(handle);
        return isReady("cuEventQuery", () -> cuEventQuery(event));
    }

    private boolean isReady(String function, IntSupplier query) {
        int code = context.attempt(query);
        if (code == CUresult.CUDA_ERROR_NOT_READY) {
            return false;
        }
        JCudaResults.check(function, code);
        return true;
    }

    @Override
    public void record(long stream, long event) {
        CUstream on = JCudaHandles.stream(stream);
        CUevent mark = JCudaHandles.event(event);
        context.enqueue("cuEventRecord", stream, () -> cuEventRecord(mark, on));
    }

    @Override
    public void waitFor(long stream, long event) {
        CUstream on = JCudaHandles.stream(stream);
        CUevent mark = JCudaHandles.event(event);
        context.enqueue("cuStreamWaitEvent", stream, () -> cuStreamWaitEvent(on, mark, 0));
    }

    @Override
    public void run(long stream, Runnable task) {
        CUstream on = JCudaHandles.stream(stream);
        CUhostFn function = _ -> task.run();
        context.enqueue("cuLaunchHostFunc", stream, () -> cuLaunchHostFunc(on, function, task));
    }

    @Override
    public void zero(long stream, long address, long bytes) {
        CUstream on = JCudaHandles.stream(stream);
        CUdeviceptr to = JCudaHandles.address(address);
        context.enqueue("cuMemsetD8Async", stream, () -> cuMemsetD8Async(to, (byte) 0, bytes, on));
    }

    @Override
    public void copy(long stream, long source, long destination, long bytes) {
        CUstream on = JCudaHandles.stream(stream);
        CUdeviceptr from = JCudaHandles.address(source);
        CUdeviceptr to = JCudaHandles.address(destination);
        context.enqueue("cuMemcpyDtoDAsync", stream, () -> cuMemcpyDtoDAsync(to, from, bytes, on));
    }

    @Override
    public void upload(long stream, MemorySegment pinned, long destination) {
        CUstream on = JCudaHandles.stream(stream);
        Pointer from = JCudaHandles.host(pinned);
        CUdeviceptr to = JCudaHandles.address(destination);
        context.enqueue("cuMemcpyHtoDAsync", stream, () -> cuMemcpyHtoDAsync(to, from, pinned.byteSize(), on));
    }

    @Override
    public void download(long stream, long source, MemorySegment pinned) {
        CUstream on = JCudaHandles.stream(stream);
        CUdeviceptr from = JCudaHandles.address(source);
        Pointer to = JCudaHandles.host(pinned);
        context.enqueue("cuMemcpyDtoHAsync", stream, () -> cuMemcpyDtoHAsync(to, from, pinned.byteSize(), on));
    }
}
