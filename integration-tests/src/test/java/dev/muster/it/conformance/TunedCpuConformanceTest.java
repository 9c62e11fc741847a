package dev.muster.it.conformance;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveProvider;
import dev.muster.fixtures.InstalledProviders;
import dev.muster.provider.Setting;
import dev.muster.testkit.CollectiveConformance;
import java.util.Set;
import org.junit.jupiter.api.Tag;

/** The {@code cpu} backend with stages so small that most calls take many rounds, and lanes that differ by rank. */
@Tag("thorough")
class TunedCpuConformanceTest extends CollectiveConformance {
    private static final long CACHE_LINE = 64;

    @Override
    protected CollectiveProvider provider() {
        return InstalledProviders.cpu(CollectiveProvider.class);
    }

    @Override
    protected void configure(JoinOptions.Builder options, int rank) {
        options.set(Setting.STAGING_BYTES, 256)
                .set(Setting.LANES, 3 + 2 * rank)
                .set(Setting.LANE_THREADS, (rank + 2) % 3);
    }

    /** A stage grows to a cache line for each member. */
    @Override
    protected Set<Long> thresholds(int groupSize) {
        return Set.of(groupSize * CACHE_LINE);
    }

    @Override
    protected long largestBytes() {
        return 1 << 20;
    }
}
