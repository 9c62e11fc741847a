package dev.muster.examples.algorithm;

import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.testkit.AlgorithmConformance;

class RingAllGatherTest extends AlgorithmConformance {
    @Override
    protected CollectiveAlgorithm algorithm() {
        return new RingAllGather();
    }

    /** The ring has no thresholds of its own. */
    @Override
    protected long largestBytes() {
        return 64 << 10;
    }
}
