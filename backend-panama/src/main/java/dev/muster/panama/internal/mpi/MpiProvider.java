package dev.muster.panama.internal.mpi;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Availability;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;

/** The {@code mpi} backend, for host memory across the hosts of an MPI job. */
public final class MpiProvider implements CollectiveProvider, BackendTraits {
    /** For {@link java.util.ServiceLoader}. */
    public MpiProvider() {}

    @Override
    public String name() {
        return "mpi";
    }

    @Override
    public int priority() {
        return 50;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    /** MPI only moves bytes and the rank's device reduces them, so no type or reduction is beyond this backend. */
    @Override
    public Capabilities capabilities() {
        return Capabilities.builder()
                .types(DataType.values())
                .reductions(ReduceOp.values())
                .properties(Property.RANK_ORDER, Property.FP32_ACCUMULATION)
                .build();
    }

    @Override
    public Availability probe(Settings settings) {
        return ProcessMpi.INSTANCE.probe(settings);
    }

    @Override
    public Collective open(GroupContext group) {
        int processes = MpiLauncher.of(group.owner().settings()).processes();
        if (!ProcessMpi.INSTANCE.isStarted() && group.size() != processes) {
            throw new UnavailableException(
                    "MPI starts on all its " + processes + " processes together, and this group has " + group.size()
                            + " ranks; let the ranks meet through MPI, or form a group of all of them first");
        }
        MpiSession session = ProcessMpi.INSTANCE.session(group.owner());
        return MpiCollective.open(session, group, MemberAddress.exchange(session, group));
    }

    @Override
    public boolean crossesNetwork() {
        return true;
    }
}
