package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.CommunicationException.Reason;
import dev.muster.it.cuda.ChildProcess.Outcome;
import dev.muster.it.cuda.GpuRank.Scene;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The unmodified {@code nccl} backend on the stand-ins for NCCL and the driver. */
@Tag("thorough")
class NcclTest {
    /** Messages travel in host memory, and NCCL has none of the four properties, and it declares both limits. */
    private static final int SKIPPED_RULES = 12;

    private StandIn nccl;

    @TempDir
    Path directory;

    @BeforeEach
    void build() throws Exception {
        nccl = StandIn.build().withNccl();
    }

    @Test
    void threadsPassTheTestkitWithThisJarAlone() throws Exception {
        assertThat(nccl.withoutJCuda().test("NcclConformance").succeeded())
                .contains(" " + SKIPPED_RULES + " skipped", StandIn.CLEAN);
    }

    @Test
    void processesPassTheTestkitOnJCudasDeviceAndOneGpu() throws Exception {
        // Processes have one more rule about deaths.
        nccl.with("STANDIN_GPUS", 1).passesAsProcesses(NcclProcessConformance.class, SKIPPED_RULES + 1);
    }

    @Test
    void theCheckingModePassesTheRuleOnMismatchesAndAllOthers() throws Exception {
        // Transfers are compared as they run, so the rule's three receives of a wrong count may reach NCCL.
        assertThat(nccl.with("MUSTER_CHECK", 1).test("NcclConformance").succeeded())
                .contains(" " + (SKIPPED_RULES - 1) + " skipped")
                .containsPattern("stand-in: [0-3] violations, leaked nothing")
                .doesNotContainPattern("violation: (?!NCCL: the ranks' calls differ)");
    }

    @Test
    void graphsEnginesThreadsAndTheOtherBackendWork() throws Exception {
        assertThat(nccl.test("NcclCases", "NcclStandInCases").succeeded()).contains(" 0 skipped", StandIn.CLEAN);
    }

    @ParameterizedTest
    @ValueSource(ints = {22203, 22809})
    void oneThreadUsesTwoGroupsAndNoCallStartsAThread(int version) throws Exception {
        assertThat(nccl.with("STANDIN_NCCL_VERSION", version)
                        .test("NcclStandInCases$AnyVersion")
                        .succeeded())
                .contains(StandIn.CLEAN);
    }

    @Test
    void nonBlockingModeIsHonouredWhereItIsSafeAndRefusedElsewhere() throws Exception {
        StandIn asked = nccl.with("NCCL_COMM_BLOCKING", 0);

        assertThat(asked.test(
                                "NcclConformance$NonBlocking#rule18Timeout",
                                "NcclConformance$NonBlocking#rule19AbandonedCall",
                                "NcclConformance$NonBlocking#rule20Abort",
                                "NcclConformance$NonBlocking#rule20Interrupt",
                                "NcclConformance$NonBlocking#rule21Close")
                        .succeeded())
                .contains(" 0 skipped", StandIn.CLEAN);
        assertThat(asked.with("STANDIN_NCCL_VERSION", 22605)
                        .test("NcclStandInCases$FailedStart")
                        .succeeded())
                .contains("NCCL 2.26.5 can crash", "unset it");
    }

    @Test
    void theRulesOnFailureHoldWhenNcclReportsNothing() throws Exception {
        assertThat(nccl.with("STANDIN_NCCL_DEFECT", "silent")
                        .test(
                                "NcclCases#aConnectedCallEndsAndLeavesItsBuffersAlone(" + Reason.class.getName() + ")",
                                "NcclConformance#rule21Close")
                        .succeeded())
                .contains(StandIn.CLEAN);
    }

    @Test
    void groupsWithinAHostUseCudaIpcAndThoseAcrossHostsNccl() throws Exception {
        assertThat(onTwoHosts(nccl))
                .allSatisfy(
                        rank -> assertThat(rank.succeeded()).contains("cuda-ipc within, nccl across", StandIn.CLEAN));
    }

    @Test
    void withoutNcclAGroupAcrossHostsSaysWhatToInstall() throws Exception {
        assertThat(onTwoHosts(nccl.with("MUSTER_NCCL_LIBRARY", directory)))
                .allSatisfy(rank -> assertThat(rank.output())
                        .contains("no backend can serve group 'across'", "install NCCL 2.14", "muster-backend-panama"));
    }

    /** Each host's directory for shared memory has the same path, which leads elsewhere on the other host. */
    private List<Outcome> onTwoHosts(StandIn standIn) throws Exception {
        List<Path> hosts =
                List.of(Files.createDirectory(directory.resolve("a")), Files.createDirectory(directory.resolve("b")));
        return StandIn.ranks(
                4,
                directory.resolve("rendezvous"),
                Scene.HOSTS,
                rank -> standIn.with("MUSTER_SHM_DIR", "/proc/self/cwd").with("PWD", hosts.get(rank / 2)));
    }

    @Test
    void theSurvivorsOfADeathThrowLongBeforeTheirDeadline() throws Exception {
        List<Outcome> outcomes = nccl.with("MUSTER_BACKEND", "nccl").ranks(3, directory, Scene.DIE);

        assertThat(outcomes.getLast().status()).isEqualTo(9);
        assertThat(outcomes.subList(0, 2))
                .allSatisfy(rank -> assertThat(rank.succeeded()).contains("BACKEND []", StandIn.CLEAN));
    }

    @ParameterizedTest
    @CsvSource({
        "STANDIN_NCCL_DEFECT, init-fails, 'on rank 2, NCCL did not start'",
        "MUSTER_CUDA_DEVICES, 0, Duplicate GPU",
        "STANDIN_NCCL_VERSION, 21304, is NCCL 2.13.4"
    })
    void aStartUpThatFailsDoesSoOnEveryRank(String variable, String value, String reason) throws Exception {
        assertThat(nccl.with(variable, value)
                        .test("NcclStandInCases$FailedStartThatLeavesPeersWaiting")
                        .succeeded())
                .contains(reason, StandIn.CLEAN);
    }

    @Test
    void aStartUpThatHangsEndsAtTheDeadline() throws Exception {
        assertThat(nccl.with("STANDIN_NCCL_DEFECT", "init-hangs")
                        .test("NcclStandInCases$HungStart")
                        .succeeded())
                .contains(StandIn.CLEAN);
    }

    @Test
    void theStandInReportsCallsThatDiffer() throws Exception {
        assertThat(nccl.test("NcclStandInCases$Misconduct").succeeded())
                .contains("NCCL: the ranks' calls differ", "leaked nothing");
    }

    @Test
    void theRehearsalPassesWithThisJarAloneOnAnOlderGpuAndDriver() throws Exception {
        Path file = Files.writeString(
                directory.resolve("deployment.yaml"),
                "cluster: {world_size: 4}\nparallelism: {attention: {tp: 2, dp: 2}, moe: {tp: 2, ep: 2}}");

        assertThat(nccl.withoutJCuda()
                        .withoutGreenContexts()
                        .with("STANDIN_VERSION", 12000)
                        .with("STANDIN_MAJOR", 7)
                        .muster("rehearse", file.toString(), "--backend", "nccl", "--threads", "--json")
                        .succeeded())
                .containsPattern("\"ok\" ?: ?true")
                .contains(StandIn.CLEAN);
    }

    @Test
    void anotherLibraryGivesAReasonAndNoLinkageError() throws Exception {
        assertThat(nccl.with("MUSTER_NCCL_LIBRARY", nccl.directory().resolve("libcuda.so.1"))
                        .test("NcclStandInCases$FailedStart")
                        .succeeded())
                .contains("is too old or another library: it has no nccl", "install NCCL 2.14 or later")
                .doesNotContain("Error");
    }
}
