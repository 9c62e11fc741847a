package dev.muster.jcuda.internal.driver;

import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
import static jcuda.driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED;
import static jcuda.driver.JCudaDriver.cuCtxEnablePeerAccess;
import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDeviceGetAttribute;
import static jcuda.driver.JCudaDriver.cuDeviceGetUuid;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRelease;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuStreamGetCtx;
import static jcuda.driver.JCudaDriver.cuThreadExchangeStreamCaptureMode;

import dev.muster.cuda.internal.StreamHandles;
import dev.muster.provider.UnavailableException;
import java.util.HexFormat;
import java.util.function.IntSupplier;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.CUuuid;

/**
 * A reference to the primary context of one GPU, which an engine's own memory and streams also live in. Safe for
 * concurrent use.
 *
 * <p>The current context belongs to the OS thread, which the engine uses too and a virtual thread may leave. So a
 * driver call that needs the context pushes it and pops it, and does nothing between the two that could park.
 */
public final class JCudaContext implements AutoCloseable {
    private static final int LEAST_MAJOR = 8;

    private final CUdevice device = new CUdevice();
    private final CUcontext context = new CUcontext();
    private final String uuid;
    private final int smCount;

    /** Retains the context of a GPU by its ordinal among the visible ones. */
    public JCudaContext(int ordinal) {
        JCudaResults.check("cuDeviceGet", () -> cuDeviceGet(device, ordinal));
        int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        if (major < LEAST_MAJOR) {
            throw new UnavailableException(
                    "GPU " + ordinal + " has compute capability " + major + ".x, and the kernels need 8.0 or later");
        }
        CUuuid id = new CUuuid();
        JCudaResults.check("cuDeviceGetUuid", () -> cuDeviceGetUuid(id, device));
        uuid = HexFormat.of().formatHex(id.bytes);
        smCount = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        JCudaResults.check("cuDevicePrimaryCtxRetain", () -> cuDevicePrimaryCtxRetain(context, device));
    }

    private int attribute(int which) {
        int[] value = new int[1];
        JCudaResults.check("cuDeviceGetAttribute", () -> cuDeviceGetAttribute(value, which, device));
        return value[0];
    }

    /** Returns what names the GPU in every process, as its ordinal does not. */
    public String uuid() {
        return uuid;
    }

    public int smCount() {
        return smCount;
    }

    /** Returns the SMs that a stream's kernels run on, which in a green context are fewer than the GPU has. */
    public int smCount(long stream) {
        CUcontext owner = new CUcontext();
        CUstream on = JCudaHandles.stream(stream);
        int code = attempt(() -> cuStreamGetCtx(on, owner));
        // Before CUDA 13 this is the answer for a stream that cuGreenCtxStreamCreate made.
        if (code == CUresult.CUDA_ERROR_NOT_SUPPORTED) {
            return GreenContextQuery.smCount(this, stream);
        }
        JCudaResults.check("cuStreamGetCtx", code);
        return JCudaHandles.valueOf(owner) == handle() ? smCount : GreenContextQuery.smCount(this, stream);
    }

    /** Returns the {@code CUcontext}. */
    public long handle() {
        return JCudaHandles.valueOf(context);
    }

    /** Lets kernels reach the memory of another GPU of this process. It stays so, as the engine may rely on it too. */
    public void enablePeerAccess(long peerContext) {
        CUcontext peer = JCudaHandles.holding(new CUcontext(), peerContext);
        int code = attempt(() -> cuCtxEnablePeerAccess(peer, 0));
        if (code != CUresult.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
            JCudaResults.check("cuCtxEnablePeerAccess", code);
        }
    }

    /** Makes a call that only enqueues. */
    void enqueue(String function, long stream, IntSupplier call) {
        JCudaResults.check(function, onStream(stream, call));
    }

    /**
     * Returns the code of a call on a stream. A stream that was created names its context, so the call either works as
     * the thread is or is refused with nothing done. An engine's thread, whose context is current, thus pushes nothing.
     */
    int onStream(long stream, IntSupplier call) {
        if (!StreamHandles.isDefault(stream)) {
            int code = JCudaResults.codeOf(call);
            if (!StreamHandles.needsContext(code)) {
                return code;
            }
        }
        return within(call);
    }

    /** Makes any other call. */
    void call(String function, IntSupplier call) {
        JCudaResults.check(function, attempt(call));
    }

    /** Returns the code of a call. Made in the default mode, it could ruin a graph that any thread is capturing. */
    int attempt(IntSupplier call) {
        int[] mode = {CU_STREAM_CAPTURE_MODE_RELAXED};
        return within(() -> {
            cuThreadExchangeStreamCaptureMode(mode);
            try {
                return call.getAsInt();
            } finally {
                cuThreadExchangeStreamCaptureMode(mode);
            }
        });
    }

    private int within(IntSupplier call) {
        CUcontext popped = new CUcontext();
        return JCudaResults.codeOf(() -> {
            int pushed = cuCtxPushCurrent(context);
            if (pushed != CUresult.CUDA_SUCCESS) {
                return pushed;
            }
            try {
                return call.getAsInt();
            } finally {
                cuCtxPopCurrent(popped);
            }
        });
    }

    @Override
    public void close() {
        JCudaResults.check("cuDevicePrimaryCtxRelease", () -> cuDevicePrimaryCtxRelease(device));
    }
}
