package dev.muster.cpu.internal.collective;

import static dev.muster.collective.Capabilities.Property.DEATH_DETECTION;
import static dev.muster.collective.Capabilities.Property.FP32_ACCUMULATION;
import static dev.muster.collective.Capabilities.Property.MISMATCH_DETECTION;
import static dev.muster.collective.Capabilities.Property.RANK_ORDER;
import static dev.muster.memory.DataType.BF16;
import static dev.muster.memory.DataType.FP16;
import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.DataType.FP64;
import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.DataType.INT64;
import static dev.muster.memory.DataType.INT8;
import static dev.muster.memory.DataType.UINT8;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.cpu.internal.reduce.Reducer;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Availability;
import dev.muster.provider.Settings;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The {@code cpu} backend, for groups whose members share a directory of memory. */
public final class CpuProvider implements CollectiveProvider, BackendTraits {
    private static final Capabilities CAPABILITIES = Capabilities.builder()
            .types(FP64, FP32, FP16, BF16, INT8, UINT8, INT32, INT64)
            .reductions(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX, ReduceOp.AVERAGE)
            .properties(RANK_ORDER, FP32_ACCUMULATION, MISMATCH_DETECTION, DEATH_DETECTION)
            .build();

    private final ControlMappings mappings = new ControlMappings();

    /** For {@link java.util.ServiceLoader}. */
    public CpuProvider() {}

    @Override
    public String name() {
        return "cpu";
    }

    @Override
    public int priority() {
        return 100;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    @Override
    public Capabilities capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Availability probe(Settings settings) {
        Availability memory = SharedMemory.probe(settings);
        return memory.isAvailable() ? Availability.available(memory.detail() + "; " + Reducer.description()) : memory;
    }

    @Override
    public Collective open(GroupContext group) {
        return new CpuGroupSetup(group, mappings).attach();
    }

    @Override
    public Optional<String> hostId(Settings settings) {
        return SharedMemory.hostId(settings);
    }

    @Override
    public boolean servesThreads() {
        return true;
    }

    @Override
    public List<String> algorithms() {
        return Stream.of(Variant.values()).map(variant -> variant.algorithm).toList();
    }
}
