package dev.muster.it.net;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.CollectiveProvider;
import dev.muster.provider.Setting;
import dev.muster.testkit.CollectiveConformance;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

/** The two-level algorithms over {@code tcp}, at every size. Directories of shared memory stand for uneven hosts. */
@Tag("thorough")
class TwoLevelConformanceTest extends CollectiveConformance {
    private static final int[] HOST_OF_RANK = {0, 1, 1, 2, 2, 2, 3, 3};
    private static final int[] HOST_OF_RANK_IN_PAIRS = {0, 0, 1, 1, 1, 2, 2, 2};

    @TempDir
    Path directory;

    private int[] hosts;

    /** Some rules get a host with one member, which leaves each host one leader. The others get two leaders. */
    @BeforeEach
    void placeRanks(TestInfo rule) {
        hosts = rule.getDisplayName().matches("Rule (13|15|23|24|25).*") ? HOST_OF_RANK : HOST_OF_RANK_IN_PAIRS;
    }

    @Override
    protected CollectiveProvider provider() {
        return Loopback.tcp();
    }

    @Override
    protected void configure(JoinOptions.Builder options, int rank) {
        try {
            options.set(
                            Setting.SHARED_MEMORY_DIRECTORY,
                            Files.createDirectories(directory.resolve("host" + hosts[rank])))
                    .set(CollectiveAlgorithm.REQUESTED, "two-level-reduction,two-level-all-gather,two-level-broadcast");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    protected Set<Integer> worldSizes() {
        return Set.of(3, 4, 8);
    }

    @Override
    protected long largestBytes() {
        return 512 << 10;
    }
}
