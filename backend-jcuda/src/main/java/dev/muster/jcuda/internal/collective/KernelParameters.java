package dev.muster.jcuda.internal.collective;

import dev.muster.collective.GroupContext;
import dev.muster.jcuda.internal.driver.CudaKernel;
import dev.muster.jcuda.internal.driver.KernelModule;
import dev.muster.jcuda.internal.driver.KernelModule.Arguments;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The structures that a group's kernels take, each beginning with {@code Group} of {@code layout.cuh}. */
final class KernelParameters {
    /** Where a kernel's own fields start. */
    static final int GROUP_BYTES = 168;

    private final ByteBuffer header = ByteBuffer.allocate(GROUP_BYTES).order(ByteOrder.nativeOrder());
    private final Map<CudaKernel, Arguments> arguments = new EnumMap<>(CudaKernel.class);

    KernelParameters(GroupContext group, CudaIpcTuning tuning, long[] workspaces, KernelStatus status) {
        Arrays.stream(Arrays.copyOf(workspaces, CudaIpcTuning.MAX_MEMBERS)).forEach(header::putLong);
        header.putLong(workspaces[group.rank()])
                .putLong(status.page().deviceAddress())
                .putLong(TimeUnit.NANOSECONDS.convert(group.timeout()))
                .putInt(group.rank())
                .putInt(group.size())
                .putInt(tuning.slotBytes())
                .putInt(tuning.packetBytes());
    }

    /** Returns a kernel's arguments, positioned at its own fields. */
    Arguments of(CudaKernel kernel) {
        Arguments known = arguments.get(kernel);
        if (known == null) {
            known = KernelModule.argumentsFor(kernel);
            known.bytes().put(0, header, 0, GROUP_BYTES);
            arguments.put(kernel, known);
        }
        known.bytes().position(GROUP_BYTES);
        return known;
    }
}
