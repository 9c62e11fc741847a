package dev.muster.cpu.internal.tcp;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.collective.CpuProvider;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.Settings;

/** The {@code tcp} backend, for groups across hosts. */
public final class TcpProvider implements CollectiveProvider, BackendTraits {
    /** For {@link java.util.ServiceLoader}. */
    public TcpProvider() {}

    @Override
    public String name() {
        return "tcp";
    }

    @Override
    public int priority() {
        return 10;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    /** Reductions are composed from the arithmetic of {@code cpu}, and faults are detected as they are there. */
    @Override
    public Capabilities capabilities() {
        return new CpuProvider().capabilities();
    }

    @Override
    public Availability probe(Settings settings) {
        return ListenAddress.probe(settings);
    }

    @Override
    public Collective open(GroupContext group) {
        return new TcpGroupSetup(group).connect();
    }

    @Override
    public boolean crossesNetwork() {
        return true;
    }

    @Override
    public boolean servesThreads() {
        return true;
    }
}
