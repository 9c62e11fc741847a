package dev.muster.cli.internal.rehearse;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.fixtures.StandInBackend;
import dev.muster.memory.MemoryKind;

/** The stand-in for a GPU backend as a service. Each rank loads a provider of its own, but they must share the wires. */
public final class SharedStandIn implements CollectiveProvider {
    private static final CollectiveProvider SHARED = new StandInBackend();

    @Override
    public String name() {
        return SHARED.name();
    }

    @Override
    public MemoryKind kind() {
        return SHARED.kind();
    }

    @Override
    public Capabilities capabilities() {
        return SHARED.capabilities();
    }

    @Override
    public Collective open(GroupContext group) {
        return SHARED.open(group);
    }
}
