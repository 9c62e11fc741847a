package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.jcuda.internal.device.RankGpu;
import dev.muster.jcuda.internal.driver.JCudaLoader;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Availability;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;

/** The {@code cuda-ipc} backend, for groups whose GPUs can reach each other's memory. */
public final class CudaIpcProvider implements CollectiveProvider {
    private static final Capabilities CAPABILITIES = Capabilities.builder()
            .types(DataType.FP64, DataType.FP32, DataType.FP16, DataType.BF16)
            .types(DataType.INT8, DataType.UINT8, DataType.INT32, DataType.INT64)
            .reductions(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX, ReduceOp.AVERAGE)
            .properties(Property.RANK_ORDER, Property.FP32_ACCUMULATION)
            .properties(Property.MISMATCH_DETECTION, Property.DEATH_DETECTION)
            .build();

    /** For {@link java.util.ServiceLoader}. */
    public CudaIpcProvider() {}

    @Override
    public String name() {
        return "cuda-ipc";
    }

    @Override
    public int priority() {
        return 90;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Capabilities capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Availability probe(Settings settings) {
        return JCudaLoader.probe();
    }

    @Override
    public Collective open(GroupContext group) {
        if (group.size() > CudaIpcTuning.MAX_MEMBERS) {
            throw new UnavailableException("the group has " + group.size() + " members, and the kernels serve at most "
                    + CudaIpcTuning.MAX_MEMBERS);
        }
        return new CudaIpcGroupSetup(group, RankGpu.of(group.owner())).attach();
    }
}
