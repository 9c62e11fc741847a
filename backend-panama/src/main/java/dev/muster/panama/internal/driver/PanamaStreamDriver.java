package dev.muster.panama.internal.driver;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.cuda.internal.StreamDriver;
import dev.muster.panama.internal.bindings.Cuda;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Streams and events through the generated bindings. */
record PanamaStreamDriver(PanamaContext context, HostCallbacks tasks) implements StreamDriver {
    @Override
    public long newStream() {
        return context.get("cuStreamCreate", stream -> Cuda.cuStreamCreate(stream, Cuda.CU_STREAM_NON_BLOCKING()));
    }

    @Override
    public void destroyStream(long stream) {
        context.attempt(() -> Cuda.cuStreamDestroy_v2(ofAddress(stream)));
    }

    @Override
    public boolean isIdle(long stream) {
        return succeeds(
                "cuStreamQuery",
                Cuda.CUDA_ERROR_NOT_READY(),
                context.attempt(() -> Cuda.cuStreamQuery(ofAddress(stream))));
    }

    @Override
    public boolean isCapturing(long stream) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(JAVA_INT);
            boolean answered = succeeds(
                    "cuStreamIsCapturing",
                    Cuda.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT(),
                    context.onStream(stream, () -> Cuda.cuStreamIsCapturing(ofAddress(stream), status)));
            return !answered || status.get(JAVA_INT, 0) != Cuda.CU_STREAM_CAPTURE_STATUS_NONE();
        }
    }

    @Override
    public long newEvent() {
        return context.get("cuEventCreate", event -> Cuda.cuEventCreate(event, Cuda.CU_EVENT_DISABLE_TIMING()));
    }

    @Override
    public void destroyEvent(long event) {
        context.call("cuEventDestroy", () -> Cuda.cuEventDestroy_v2(ofAddress(event)));
    }

    @Override
    public boolean isComplete(long event) {
        return succeeds(
                "cuEventQuery",
                Cuda.CUDA_ERROR_NOT_READY(),
                context.attempt(() -> Cuda.cuEventQuery(ofAddress(event))));
    }

    /** Checks the code of a query, for which one code means no and is not an error. */
    private static boolean succeeds(String function, int no, int code) {
        if (code != no) {
            CudaLibrary.check(function, code);
        }
        return code != no;
    }

    @Override
    public void record(long stream, long event) {
        context.enqueue("cuEventRecord", stream, () -> Cuda.cuEventRecord(ofAddress(event), ofAddress(stream)));
    }

    @Override
    public void waitFor(long stream, long event) {
        context.enqueue(
                "cuStreamWaitEvent", stream, () -> Cuda.cuStreamWaitEvent(ofAddress(stream), ofAddress(event), 0));
    }

    @Override
    public void run(long stream, Runnable task) {
        MemorySegment ticket = tasks.admit(task);
        context.enqueue(
                "cuLaunchHostFunc", stream, () -> Cuda.cuLaunchHostFunc(ofAddress(stream), tasks.function(), ticket));
    }

    @Override
    public void zero(long stream, long address, long bytes) {
        context.enqueue(
                "cuMemsetD8Async", stream, () -> Cuda.cuMemsetD8Async(address, (byte) 0, bytes, ofAddress(stream)));
    }

    @Override
    public void copy(long stream, long source, long destination, long bytes) {
        context.enqueue(
                "cuMemcpyDtoDAsync",
                stream,
                () -> Cuda.cuMemcpyDtoDAsync_v2(destination, source, bytes, ofAddress(stream)));
    }

    @Override
    public void upload(long stream, MemorySegment pinned, long destination) {
        context.enqueue(
                "cuMemcpyHtoDAsync",
                stream,
                () -> Cuda.cuMemcpyHtoDAsync_v2(destination, pinned, pinned.byteSize(), ofAddress(stream)));
    }

    @Override
    public void download(long stream, long source, MemorySegment pinned) {
        context.enqueue(
                "cuMemcpyDtoHAsync",
                stream,
                () -> Cuda.cuMemcpyDtoHAsync_v2(pinned, source, pinned.byteSize(), ofAddress(stream)));
    }
}
