package dev.muster.panama.internal.nccl;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.panama.internal.driver.CudaLibrary;
import dev.muster.provider.Availability;
import dev.muster.provider.Settings;

/** The {@code nccl} backend, for CUDA memory on any hosts that NCCL can join. */
public final class NcclProvider implements CollectiveProvider {
    /**
     * NCCL picks its own order, accumulates in the element's type, and compares no calls. It does not promise that two
     * communicators progress unless all ranks launch on them in one order, even with {@code NCCL_LAUNCH_ORDER_IMPLICIT}.
     * Its calls block unless {@code NCCL_COMM_BLOCKING=0} is set.
     */
    private static final Capabilities CAPABILITIES = Capabilities.builder()
            .types(DataType.FP64, DataType.FP32, DataType.FP16, DataType.BF16)
            .types(DataType.INT8, DataType.UINT8, DataType.INT32, DataType.INT64)
            .reductions(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX, ReduceOp.AVERAGE)
            .limits(Capabilities.Limit.ORDERED_GROUPS, Capabilities.Limit.BLOCKING_CALLS)
            .build();

    /** For {@link java.util.ServiceLoader}. */
    public NcclProvider() {}

    @Override
    public String name() {
        return "nccl";
    }

    @Override
    public int priority() {
        return 50;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Capabilities capabilities() {
        return CAPABILITIES;
    }

    /** The library is hundreds of megabytes, and is left alone where there is no GPU. */
    @Override
    public Availability probe(Settings settings) {
        Availability driver = CudaLibrary.probe(settings);
        return driver.isAvailable() ? NcclLibrary.probe(settings) : driver;
    }

    @Override
    public Collective open(GroupContext group) {
        Buffer token = group.device().allocate(DataType.INT32, 1);
        try {
            return new NcclCollective(NcclStartup.run(group), token, group.rank(), group.size());
        } catch (RuntimeException e) {
            token.close();
            throw e;
        }
    }
}
