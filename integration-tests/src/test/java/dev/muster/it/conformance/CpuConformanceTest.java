package dev.muster.it.conformance;

import dev.muster.collective.CollectiveProvider;
import dev.muster.fixtures.InstalledProviders;
import dev.muster.testkit.CollectiveConformance;

/** The {@code cpu} backend as it comes. */
class CpuConformanceTest extends CollectiveConformance {
    @Override
    protected CollectiveProvider provider() {
        return InstalledProviders.cpu(CollectiveProvider.class);
    }
}
