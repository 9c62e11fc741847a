package dev.muster.jcuda.internal.collective;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.provider.Settings;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The lanes of 8 members, each with an H100. */
class CudaIpcTuningTest {
    private static CudaIpcTuning with(Map<String, String> variables) {
        return CudaIpcTuning.preference(Settings.of(variables), 8, 132, 1);
    }

    @Test
    void aCallTakesAtMostHalfOfTheSms() {
        assertThat(with(Map.of()).lanesFor(1 << 30)).isEqualTo(66);
        assertThat(with(Map.of("MUSTER_CUDA_SMS", "132")).lanesFor(1 << 30)).isEqualTo(66);
    }

    @Test
    void anUnevenAllToAllTakesFewLanesUnlessMoreAreAskedFor() {
        assertThat(with(Map.of()).pairwiseLanes()).isEqualTo(16);
        assertThat(with(Map.of("MUSTER_CUDA_SMS", "4")).pairwiseLanes()).isEqualTo(4);
        assertThat(with(Map.of("MUSTER_LANES", "40")).pairwiseLanes()).isEqualTo(40);
    }

    @Test
    void aSlotSizeThatIsGivenGoesWithFewLanesUnlessMoreAreAskedFor() {
        String slot = "MUSTER_STAGING_BYTES";
        assertThat(with(Map.of(slot, "1048576")).lanes()).isEqualTo(16);
        assertThat(with(Map.of(slot, "1048576", "MUSTER_LANES", "40")).lanes()).isEqualTo(40);
        assertThat(with(Map.of(slot, "1048576", "MUSTER_CUDA_SMS", "36")).lanes())
                .isEqualTo(36);
    }
}
