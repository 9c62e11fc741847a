package dev.muster.rendezvous;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;

/**
 * Connects to a {@link Rendezvous}. It is available where the settings say how to reach its store. Safe for
 * concurrent use.
 */
public interface RendezvousProvider extends MusterProvider {
    /** Connects one rank to the store. The rank closes the connection. */
    Rendezvous open(RankContext rank);
}
