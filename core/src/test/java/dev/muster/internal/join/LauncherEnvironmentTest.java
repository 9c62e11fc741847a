package dev.muster.internal.join;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.collective.CommunicationException;
import dev.muster.mapping.RankMap;
import dev.muster.provider.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Variables that are inherited, incomplete or at odds with the plan. */
class LauncherEnvironmentTest {
    private static final String SRUN = " SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0";
    private static final String TERMINAL = "SLURM_PTY_PORT=39457 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4";

    @TempDir
    Path directory;

    private static Map<String, String> environment(String variables) {
        return Stream.of(variables.split(" "))
                .map(variable -> variable.split("=", 2))
                .collect(toMap(pair -> pair[0], pair -> pair[1]));
    }

    private static LauncherEnvironment of(String variables) {
        return new LauncherEnvironment(Settings.of(environment(variables)));
    }

    @ParameterizedTest
    @CsvSource({
        "RANK=0 WORLD_SIZE=1, OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2",
        "RANK=0 WORLD_SIZE=1, PMI_RANK=1 PMI_SIZE=2",
        "RANK=0 WORLD_SIZE=1, SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2",
        "WORLD_SIZE=1, SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2",
        "WORLD_SIZE=8, SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2",
        "PMI_RANK=0 PMI_SIZE=1, SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2"
    })
    void inheritedVariablesThatWouldSplitAJobAreRefusedWithBothSets(String inherited, String launchers) {
        assertThatIllegalArgumentException()
                .isThrownBy(of(inherited + " " + launchers)::identity)
                .withMessageContainingAll(inherited, launchers);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "RANK=1 WORLD_SIZE=2" + SRUN,
                "RANK=0 WORLD_SIZE=1 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
                "RANK=3 WORLD_SIZE=4 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
                "RANK=9 WORLD_SIZE=16 LOCAL_RANK=1 TORCHELASTIC_RUN_ID=none" + SRUN,
                "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8" + SRUN,
                "PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1" + SRUN,
                "WORLD_SIZE=2" + SRUN,
                "RANK=0 SLURM_PROCID=0 SLURM_NTASKS=4"
            })
    void launchersThatNestOrAgreeDrawNoWarning(String variables) {
        assertThat(of(variables).warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "RANK=0 WORLD_SIZE=2" + SRUN + ", RANK=0 WORLD_SIZE=2 disagrees with the launcher's SLURM_PROCID=1",
        "RANK=9 WORLD_SIZE=16" + SRUN + ", RANK=9 WORLD_SIZE=16 disagrees",
        "RANK=0 WORLD_SIZE=1 ROLE_WORLD_SIZE=1" + SRUN + ", RANK=0 WORLD_SIZE=1 disagrees",
        "RANK=1 WORLD_SIZE=2 LOCAL_RANK=1" + SRUN + ", LOCAL_RANK=1 disagrees with SLURM_LOCALID=0",
        "RANK=3, RANK=3 is set without a size",
        "PMIX_RANK=1, PMIX_RANK=1 is set without a size"
    })
    void aChoiceThatMayBeMeantIsMadeButReported(String variables, String warning) {
        var _ = of(variables).identity();
        assertThat(of(variables).warnings()).singleElement().asString().startsWith(warning);
    }

    @ParameterizedTest
    @CsvSource({"1, disagrees with the launcher's SLURM_PROCID=1", "0, disagrees with their SLURM_PROCID"})
    void aJoinThatFailsNamesTheDisagreementOnEveryTask(int task, String disagreement) {
        JoinOptions options = JoinOptions.builder()
                .environment(environment("RANK=0 WORLD_SIZE=2 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=" + task))
                .rendezvous(directory)
                .timeout(Duration.ofMillis(50))
                .build();
        assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(() -> Muster.join(options))
                .withMessageContainingAll("RANK=0", disagreement, "did not join");
    }

    @Test
    void theLaunchersRankCompletesASizeThatAgrees() {
        assertThat(of("WORLD_SIZE=2" + SRUN).identity()).contains(new RankIdentity(1, 2, 0));
    }

    @Test
    void thePmiPortOfMpichIsRefusedByName() {
        assertThatIllegalArgumentException()
                .isThrownBy(of("PMI_PORT=node:37341 PMI_ID=0 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2")::identity)
                .withMessageContaining("-pmi-port");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void anInteractiveShellIsNoLauncherButAScriptOrAJvmThatHasItsVariablesIsARank() throws IOException {
        Path script = Files.writeString(directory.resolve("rank.sh"), "echo; read -r line\n");
        assertThat(underTask("sh", "-s")).isEqualTo(0);
        assertThat(underTask("sh", script.toString())).isEqualTo(4);
        assertThat(underTask("sh", "-c", "echo; read -r line")).isEqualTo(4);
        assertThat(of(TERMINAL + " SLURM_TASK_PID=" + ProcessHandle.current().pid())
                        .identity())
                .contains(new RankIdentity(0, 4, 0));
        assertThat(of(TERMINAL + " PMI_RANK=0 PMI_SIZE=4").identity()).isEmpty();
    }

    /** Returns the size of the world, or 0, in a step whose task is a shell that has printed a line and then waits. */
    private static int underTask(String... command) throws IOException {
        Process task = new ProcessBuilder(command).start();
        try {
            if (command[1].equals("-s")) {
                task.outputWriter().append("echo\n").flush();
            }
            var _ = task.inputReader().readLine();
            return of(TERMINAL + " SLURM_TASK_PID=" + task.pid())
                    .identity()
                    .map(RankIdentity::worldSize)
                    .orElse(0);
        } finally {
            task.destroyForcibly();
        }
    }

    /** The plan has two nodes, whose two ranks take GPUs 4 and 6. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            in blocks              | 0 1 0 1 | 2(x2) | 4 6 4 6
            cyclic                 | 0 0 1 1 | 2(x2) | 4 4 6 6
            one on each host       | 0 0 0 0 | 1(x4) | 4 4 4 4
            all on one host        | 0 1 2 3 | 4     | 4 6 4 6
            a host with one extra  | 0 1 2 0 | 3,1   | 4 6 4 4
            """)
    void theLaunchersPlacementPicksTheGpu(String placement, String localRanks, String perNode, String gpus)
            throws IOException {
        RankMap map = twoNodes();
        List<String> local = List.of(localRanks.split(" "));
        assertThat(IntStream.range(0, 4)
                        .map(rank -> of("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=" + rank + " SLURM_LOCALID="
                                        + local.get(rank) + " SLURM_STEP_TASKS_PER_NODE=" + perNode)
                                .gpuId(map, rank))
                        .mapToObj(String::valueOf))
                .as(placement)
                .containsExactly(gpus.split(" "));
    }

    @Test
    void aLocalRankThatWasSetByHandOrByOneOfSeveralTorchrunsDoesNotMoveARank() throws IOException {
        assertThat(of("RANK=1 WORLD_SIZE=4 LOCAL_RANK=0 TORCHELASTIC_RUN_ID=none")
                        .gpuId(twoNodes(), 1))
                .isEqualTo(6);
        assertThat(of("RANK=1 WORLD_SIZE=4 LOCAL_RANK=0").gpuId(twoNodes(), 1)).isEqualTo(6);
    }

    private RankMap twoNodes() throws IOException {
        Plan plan = Muster.plan(Files.writeString(
                directory.resolve("plan.yaml"), "cluster: {world_size: 4, nnodes: 2, base_gpu_id: 4, gpu_id_step: 2}"));
        return plan.mapping().orElseThrow();
    }
}
