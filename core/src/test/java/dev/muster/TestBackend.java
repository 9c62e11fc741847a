package dev.muster;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.function.Function;

/** A backend that outranks {@code cpu}, sums int32 and nothing else, and opens as a test says. */
record TestBackend(String name, boolean isChosenOnlyByName, Function<GroupContext, Collective> opener)
        implements CollectiveProvider {
    @Override
    public int priority() {
        return 1000;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    @Override
    public Capabilities capabilities() {
        return Capabilities.builder()
                .types(DataType.INT32)
                .reductions(ReduceOp.SUM)
                .build();
    }

    @Override
    public Collective open(GroupContext group) {
        return opener.apply(group);
    }
}
