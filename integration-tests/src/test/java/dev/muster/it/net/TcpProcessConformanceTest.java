package dev.muster.it.net;

import dev.muster.collective.CollectiveProvider;
import dev.muster.testkit.ProcessConformance;
import org.junit.jupiter.api.Tag;

/** The {@code tcp} backend with each rank a JVM. */
@Tag("thorough")
class TcpProcessConformanceTest extends ProcessConformance {
    @Override
    protected CollectiveProvider provider() {
        return Loopback.tcp();
    }

    @Override
    protected long largestBytes() {
        return 256 << 10;
    }
}
