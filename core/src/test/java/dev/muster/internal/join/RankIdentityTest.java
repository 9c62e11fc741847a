package dev.muster.internal.join;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.provider.Settings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RankIdentityTest {
    private static Optional<RankIdentity> of(Map<String, String> environment) {
        return RankIdentity.fromLauncher(Settings.of(environment));
    }

    @Test
    void theInnermostLauncherWins() {
        assertThat(of(Map.of("RANK", "5", "WORLD_SIZE", "8", "LOCAL_RANK", "1", "PMI_RANK", "0", "PMI_SIZE", "2")))
                .contains(new RankIdentity(5, 8, 1));
        assertThat(of(Map.of("PMI_RANK", "1", "PMI_SIZE", "2", "SLURM_PROCID", "0", "SLURM_STEP_NUM_TASKS", "1")))
                .contains(new RankIdentity(1, 2, 1));
    }

    @Test
    void launchersRankAsTorchrunThenOpenMpiThenMpichThenSlurm() {
        List<Map<String, String>> innermostFirst = List.of(
                Map.of("RANK", "1", "WORLD_SIZE", "9", "LOCAL_RANK", "0"),
                Map.of("OMPI_COMM_WORLD_RANK", "2", "OMPI_COMM_WORLD_SIZE", "9", "OMPI_COMM_WORLD_LOCAL_RANK", "1"),
                Map.of("PMI_RANK", "3", "PMI_SIZE", "9", "MPI_LOCALRANKID", "2"),
                Map.of("SLURM_PROCID", "4", "SLURM_STEP_NUM_TASKS", "9", "SLURM_LOCALID", "3"));
        Map<String, String> environment = new HashMap<>();
        for (int depth = innermostFirst.size() - 1; depth >= 0; depth--) {
            environment.putAll(innermostFirst.get(depth));
            assertThat(of(environment)).contains(new RankIdentity(depth + 1, 9, depth));
        }
    }

    @Test
    void aMissingLocalRankComesFromAnOuterLauncherOfTheSameWorld() {
        Map<String, String> environment = new HashMap<>(Map.of("PMI_RANK", "5", "PMI_SIZE", "8"));
        environment.putAll(Map.of("SLURM_PROCID", "5", "SLURM_STEP_NUM_TASKS", "8", "SLURM_LOCALID", "1"));
        assertThat(of(environment)).contains(new RankIdentity(5, 8, 1));
        environment.put("SLURM_STEP_NUM_TASKS", "6");
        assertThat(of(environment)).contains(new RankIdentity(5, 8, 5));
    }

    @Test
    void aBatchScriptIsNotALauncher() {
        assertThat(of(Map.of("SLURM_PROCID", "0", "SLURM_NTASKS", "4"))).isEmpty();
    }

    @Test
    void halfAnIdentityOrAnImpossibleOneIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> of(Map.of("WORLD_SIZE", "2")))
                .withMessageContaining("RANK is not");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> of(Map.of("RANK", "2", "WORLD_SIZE", "2")))
                .withMessageContaining("rank 2 is not in a world of 2");
    }
}
