package dev.muster.panama.internal.driver;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.cuda.internal.GpuSelection;
import dev.muster.cuda.internal.StreamHandles;
import dev.muster.panama.internal.bindings.Cuda;
import dev.muster.provider.RankContext;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;

/**
 * A reference to the primary context of a rank's GPU. Safe for concurrent use.
 *
 * <p>A context is current on an OS thread, which a virtual thread leaves when it parks. So it is pushed and popped
 * around work that does not park.
 */
public final class PanamaContext implements AutoCloseable {
    private final int device;
    private final MemorySegment handle;

    public PanamaContext(RankContext rank) {
        int ordinal = GpuSelection.ordinal(rank, CudaLibrary.gpuCount());
        device = OutParameters.ofInt(found -> CudaLibrary.check("cuDeviceGet", Cuda.cuDeviceGet(found, ordinal)));
        handle = OutParameters.ofPointer(context ->
                CudaLibrary.check("cuDevicePrimaryCtxRetain", Cuda.cuDevicePrimaryCtxRetain(context, device)));
    }

    /** Returns the {@code CUdevice}. */
    public int device() {
        return device;
    }

    int attribute(int which) {
        return OutParameters.ofInt(
                value -> CudaLibrary.check("cuDeviceGetAttribute", Cuda.cuDeviceGetAttribute(value, which, device)));
    }

    /** Makes a driver call that only enqueues. */
    void enqueue(String function, long stream, IntSupplier call) {
        CudaLibrary.check(function, onStream(stream, call));
    }

    /**
     * Returns the code of a call on a stream. A stream that was created names its context, so the call either works as
     * the thread is or is refused with nothing done. An engine's thread, whose context is current, thus pushes nothing.
     */
    int onStream(long stream, IntSupplier call) {
        if (!StreamHandles.isDefault(stream)) {
            int code = call.getAsInt();
            if (!StreamHandles.needsContext(code)) {
                return code;
            }
        }
        return within(handle, call);
    }

    /** Makes any other driver call. */
    public void call(String function, IntSupplier call) {
        CudaLibrary.check(function, attempt(call));
    }

    /** Makes a driver call that gives a size, a device address or a handle. */
    public long get(String function, ToIntFunction<MemorySegment> call) {
        return OutParameters.ofLong(output -> call(function, () -> call.applyAsInt(output)));
    }

    /** Returns the code of a call, made in the mode in which it cannot ruin a graph that some thread is capturing. */
    public int attempt(IntSupplier call) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mode = arena.allocateFrom(JAVA_INT, Cuda.CU_STREAM_CAPTURE_MODE_RELAXED());
            return within(handle, () -> {
                Cuda.cuThreadExchangeStreamCaptureMode(mode);
                try {
                    return call.getAsInt();
                } finally {
                    Cuda.cuThreadExchangeStreamCaptureMode(mode);
                }
            });
        }
    }

    /** Returns the code of a call that is made while any {@code CUcontext} is current. */
    public static int within(MemorySegment context, IntSupplier call) {
        CudaLibrary.check("cuCtxPushCurrent", Cuda.cuCtxPushCurrent_v2(context));
        try {
            return call.getAsInt();
        } finally {
            Cuda.cuCtxPopCurrent_v2(NULL);
        }
    }

    @Override
    public void close() {
        CudaLibrary.check("cuDevicePrimaryCtxRelease", Cuda.cuDevicePrimaryCtxRelease_v2(device));
    }
}
