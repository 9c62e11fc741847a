package dev.muster.panama.internal.green;

import static java.lang.foreign.MemorySegment.ofAddress;

import dev.muster.panama.internal.bindings.Cuda;
import dev.muster.panama.internal.bindings.Green;
import dev.muster.panama.internal.driver.BindingCheck;
import dev.muster.panama.internal.driver.CudaLibrary;
import dev.muster.panama.internal.driver.PanamaContext;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The primary context, confined to some SMs. Its streams take the primary context's memory, kernels and events. */
final class GreenContext implements AutoCloseable {
    private static final int STREAM_CREATE_SINCE = 12050;

    private final PanamaContext primary;
    private final MemorySegment handle;
    private final List<Long> streams = new ArrayList<>();

    GreenContext(PanamaContext primary, SmResource sms) {
        this.primary = primary;
        MemorySegment description = ofAddress(primary.get(
                "cuDevResourceGenerateDesc", found -> Green.cuDevResourceGenerateDesc(found, sms.resource(), 1)));
        handle = ofAddress(primary.get(
                "cuGreenCtxCreate",
                found -> Green.cuGreenCtxCreate(
                        found, description, primary.device(), Green.CU_GREEN_CTX_DEFAULT_STREAM())));
    }

    /** Returns the functions that are called on a driver of the version that is installed. */
    static Stream<String> functions() {
        String unused = createsStreams() ? "cuCtxFromGreenCtx" : "cuGreenCtxStreamCreate";
        return BindingCheck.functions(Green.class).filter(function -> !function.equals(unused));
    }

    private static boolean createsStreams() {
        return CudaLibrary.version() >= STREAM_CREATE_SINCE;
    }

    /** Returns the SMs that the driver has granted. */
    SmResource sms() {
        SmResource granted = SmResource.blank();
        primary.call(
                "cuGreenCtxGetDevResource",
                () -> Green.cuGreenCtxGetDevResource(handle, granted.resource(), Green.CU_DEV_RESOURCE_TYPE_SM()));
        return granted;
    }

    /** Returns a {@code CUstream}, which lasts until this context closes. */
    long newStream() {
        int flags = Cuda.CU_STREAM_NON_BLOCKING();
        if (createsStreams()) {
            streams.add(primary.get(
                    "cuGreenCtxStreamCreate", stream -> Green.cuGreenCtxStreamCreate(stream, handle, flags, 0)));
        } else {
            MemorySegment context =
                    ofAddress(primary.get("cuCtxFromGreenCtx", found -> Green.cuCtxFromGreenCtx(found, handle)));
            streams.add(primary.get(
                    "cuStreamCreate",
                    stream -> PanamaContext.within(context, () -> Cuda.cuStreamCreate(stream, flags))));
        }
        return streams.getLast();
    }

    /** The streams are idle. Only a context that has failed refuses any of this, and that shows elsewhere. */
    @Override
    public void close() {
        for (long stream : streams) {
            primary.attempt(() -> Cuda.cuStreamDestroy_v2(ofAddress(stream)));
        }
        primary.attempt(() -> Green.cuGreenCtxDestroy(handle));
    }
}
