package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.memory.MemoryKind;
import dev.muster.panama.internal.nccl.NcclProvider;

/** Serves each group with the backend that the group is named after, so that one rank can use both. */
final class BackendByGroupName implements CollectiveProvider {
    @Override
    public String name() {
        return "by-group-name";
    }

    @Override
    public MemoryKind kind() {
        return CUDA;
    }

    @Override
    public boolean isChosenOnlyByName() {
        return true;
    }

    /** The other backend declares all of this too. */
    @Override
    public Capabilities capabilities() {
        return new NcclProvider().capabilities();
    }

    @Override
    public Collective open(GroupContext group) {
        return group.open(group.name());
    }
}
