package dev.muster.internal.algorithm;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;

/** The backend of a group of one, so that no other has to serve it. With nothing to fold, every operation is a copy. */
public final class SoloCollective implements Collective {
    @Override
    public void exchange(Call call, Batch batch) {
        throw new AssertionError("a group of one has no peer, and transfers to oneself never reach a backend");
    }

    /** Performs any collective call of a group of one. */
    static void copy(Call call) {
        BuiltInAlgorithm.copyToDestination(
                call,
                call.source(),
                call.sourceOffset(),
                call.destinationOffset(),
                call.sourceBlocks().count(0));
    }

    @Override
    public void abort(CommunicationException cause) {}

    @Override
    public void close() {}
}
