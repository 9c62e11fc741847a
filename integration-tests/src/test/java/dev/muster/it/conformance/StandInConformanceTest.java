package dev.muster.it.conformance;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveProvider;
import dev.muster.fixtures.StandInBackend;
import dev.muster.fixtures.StandInDevice;
import dev.muster.testkit.CollectiveConformance;

/** Device memory and streams fit the API, and core orders and awaits calls on them. No GPU takes part. */
class StandInConformanceTest extends CollectiveConformance {
    @Override
    protected CollectiveProvider provider() {
        return new StandInBackend();
    }

    @Override
    protected void configure(JoinOptions.Builder options, int rank) {
        options.provider(new StandInDevice.Provider());
    }

    /** The stand-in has no thresholds, and those of composition are swept on the host. */
    @Override
    protected long largestBytes() {
        return 256;
    }
}
