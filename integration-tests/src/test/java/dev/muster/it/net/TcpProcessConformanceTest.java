package dev.muster.it.net;

import dev.muster.collective.CollectiveProvider;
import dev.muster.testkit.ProcessConformance;
import java.util.List;
import java.util.Set;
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

    /** The threads' test has the larger worlds. */
    @Override
    protected Set<Integer> worldSizes() {
        return Set.of(2, 3);
    }

    @Override
    protected List<String> jvmOptions(int rank) {
        return List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");
    }
}
