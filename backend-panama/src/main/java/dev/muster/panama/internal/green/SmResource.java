package dev.muster.panama.internal.green;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.panama.internal.bindings.CUdevResource_st;
import dev.muster.panama.internal.bindings.CUdevSmResource_st;
import dev.muster.panama.internal.bindings.Green;
import dev.muster.panama.internal.driver.CudaLibrary;
import dev.muster.panama.internal.driver.PanamaContext;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** A set of SMs, as a {@code CUdevResource}. Only that of a device or of a green context can be split. */
record SmResource(MemorySegment resource) {
    /** Two sets that share no SM. */
    record Split(SmResource part, SmResource remainder) {}

    static SmResource blank() {
        return new SmResource(CUdevResource_st.allocate(Arena.ofAuto()));
    }

    static SmResource ofDevice(PanamaContext context) {
        SmResource all = blank();
        context.call(
                "cuDeviceGetDevResource",
                () -> Green.cuDeviceGetDevResource(context.device(), all.resource, Green.CU_DEV_RESOURCE_TYPE_SM()));
        return all;
    }

    int count() {
        return CUdevSmResource_st.smCount(CUdevResource_st.sm(resource));
    }

    /** Splits off at least so many, unless that leaves nothing or the GPU cannot be divided there. */
    Optional<Split> split(PanamaContext context, int least) {
        if (least >= count()) {
            return Optional.empty();
        }
        Split split = new Split(blank(), blank());
        MemorySegment groups = Arena.ofAuto().allocateFrom(JAVA_INT, 1);
        int code = context.attempt(() -> Green.cuDevSmResourceSplitByCount(
                split.part.resource, groups, resource, split.remainder.resource, 0, least));
        if (code == Green.CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION()) {
            return Optional.empty();
        }
        CudaLibrary.check("cuDevSmResourceSplitByCount", code);
        return groups.get(JAVA_INT, 0) == 1 && split.remainder.count() > 0 ? Optional.of(split) : Optional.empty();
    }
}
