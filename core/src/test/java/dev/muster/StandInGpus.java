package dev.muster;

import dev.muster.fixtures.StandInBackend;
import dev.muster.fixtures.StandInDevice;

/** Gives the ranks of a simulation stand-ins for a GPU and for its communication library. */
public final class StandInGpus {
    private StandInGpus() {}

    /** Returns options that all ranks of one simulation share. */
    public static JoinOptions options() {
        return JoinOptions.builder()
                .provider(new StandInDevice.Provider())
                .backend(new StandInBackend())
                .build();
    }
}
