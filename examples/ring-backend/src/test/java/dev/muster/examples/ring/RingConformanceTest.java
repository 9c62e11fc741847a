package dev.muster.examples.ring;

import dev.muster.collective.CollectiveProvider;
import dev.muster.testkit.CollectiveConformance;

class RingConformanceTest extends CollectiveConformance {
    @Override
    protected CollectiveProvider provider() {
        return new RingProvider();
    }

    /** The ring has no thresholds of its own. */
    @Override
    protected long largestBytes() {
        return 64 << 10;
    }
}
