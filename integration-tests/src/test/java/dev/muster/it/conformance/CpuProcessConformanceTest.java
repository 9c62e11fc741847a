package dev.muster.it.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveProvider;
import dev.muster.fixtures.InstalledProviders;
import dev.muster.testkit.ProcessConformance;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;

/** The {@code cpu} backend with each rank a JVM. One rank runs scalar code, and has to get the same bits. */
@Tag("thorough")
class CpuProcessConformanceTest extends ProcessConformance {
    private static final int SCALAR_RANK = 1;

    @Override
    protected CollectiveProvider provider() {
        CollectiveProvider cpu = InstalledProviders.cpu(CollectiveProvider.class);
        System.out.println(cpu.probe(JoinOptions.defaults().settings()));
        return cpu;
    }

    @Override
    protected Set<Integer> worldSizes() {
        return Set.of(2, 3);
    }

    @Override
    protected long largestBytes() {
        return 256 << 10;
    }

    @Override
    protected List<String> jvmOptions(int rank) {
        return rank == SCALAR_RANK
                ? List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
                : List.of("-XX:+UseSerialGC", "--add-modules=jdk.incubator.vector");
    }

    @Override
    protected void checkOutput(String output, int rank) {
        assertThat(output).contains(rank == SCALAR_RANK ? "scalar" : "-bit vectors");
    }
}
