package dev.muster.it.net;

import dev.muster.collective.CollectiveProvider;
import dev.muster.testkit.CollectiveConformance;
import org.junit.jupiter.api.Tag;

/** The {@code tcp} backend on loopback. */
@Tag("thorough")
class TcpConformanceTest extends CollectiveConformance {
    @Override
    protected CollectiveProvider provider() {
        return Loopback.tcp();
    }

    /** Beyond a stage and the scratch of a composed reduction, nothing changes with size. */
    @Override
    protected long largestBytes() {
        return 512 << 10;
    }
}
