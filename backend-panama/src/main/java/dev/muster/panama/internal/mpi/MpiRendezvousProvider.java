package dev.muster.panama.internal.mpi;

import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.rendezvous.Rendezvous;
import dev.muster.rendezvous.RendezvousProvider;

/** Meets through the MPI that launched the job. */
public final class MpiRendezvousProvider implements RendezvousProvider {
    /** For {@link java.util.ServiceLoader}. */
    public MpiRendezvousProvider() {}

    @Override
    public String name() {
        return "mpi";
    }

    /** Above a TCP store, because joining is the one moment at which all processes can start MPI together. */
    @Override
    public int priority() {
        return 90;
    }

    @Override
    public Availability probe(Settings settings) {
        return ProcessMpi.INSTANCE.probe(settings);
    }

    @Override
    public Rendezvous open(RankContext rank) {
        return new MpiRendezvous(ProcessMpi.INSTANCE.session(rank), rank);
    }
}
