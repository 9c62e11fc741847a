package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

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

/** The unmodified backend, through the real JCuda natives, on the stand-in for the driver. */
@Tag("thorough")
class CudaIpcTest {
    private StandIn driver;

    /** With slots so small, short messages take every algorithm and several rounds. */
    private StandIn smallSlots;

    @TempDir
    Path directory;

    @BeforeEach
    void build() throws Exception {
        driver = StandIn.build();
        smallSlots = driver.with("MUSTER_STAGING_BYTES", 2048);
    }

    @Test
    void threadsPassTheTestkit() throws Exception {
        // The three that are skipped are about messages, which travel in host memory.
        assertThat(smallSlots.test("CudaIpcConformance").succeeded()).contains(" 3 skipped", StandIn.CLEAN);
    }

    @Test
    void graphsEnginesAndThreadsWorkWithBlocksOfFullSize() throws Exception {
        assertThat(driver.with("STANDIN_THREADS", 512)
                        .test("CudaIpcCases", "StandInCases")
                        .succeeded())
                .contains(" 0 skipped", StandIn.CLEAN);
    }

    @Test
    void threadsShareOneGpuInAnOddNumberOfLanes() throws Exception {
        StandIn one = smallSlots
                .with("STANDIN_SMS", 30)
                .with("MUSTER_CUDA_DEVICES", 0)
                .with("MUSTER_LANES", 3);
        assertThat(one.test(
                                "CudaIpcConformance#rule14RegisteredMemory",
                                "CudaIpcConformance#rule17IndependentGroups",
                                "CudaIpcCases#aGraphReplaysEveryKindOfKernelOnNewData")
                        .succeeded())
                .contains(StandIn.CLEAN);
    }

    @Test
    void ranksOnOneGpuNeitherLoadNorFreeWhileOthersRun() throws Exception {
        isClean(driver.with("STANDIN_GPUS", 1).with("STANDIN_SMS", 8).test("StandInCases$OneGpu"));
    }

    @Test
    void otherKernelsCanBeNamed() throws Exception {
        String test = "CudaIpcCases#anEngineMayTellJCudaToThrow";
        Path file = directory.resolve("edited.ptx");
        StandIn other = driver.with("MUSTER_CUDA_KERNELS", file);
        assertThat(other.test(test).output()).contains("the kernels cannot be read", file.toString());

        Files.copy(PtxTest.PTX, file);
        isClean(other.test(test));
    }

    @Test
    void processesPassTheTestkit() throws Exception {
        smallSlots.passesAsProcesses(CudaIpcProcessConformance.class, 3);
    }

    @Test
    void processesReadEachOthersRegisteredMemoryInEveryOperation() throws Exception {
        assertThat(smallSlots.ranks(3, directory, Scene.LEND)).allSatisfy(CudaIpcTest::isClean);
    }

    @Test
    void theSurvivorsOfADeathNameItAndLeakNothing() throws Exception {
        List<Outcome> outcomes = driver.ranks(3, directory, Scene.DIE);
        assertThat(outcomes.getLast().status()).isEqualTo(9);
        assertThat(outcomes.subList(0, 2))
                .allSatisfy(rank -> assertThat(rank.succeeded()).contains("PEER_DIED [2]", StandIn.CLEAN));
    }

    @Test
    void anAllocationIsMappedOnce() throws Exception {
        assertThat(driver.ranks(2, directory, Scene.REGISTER))
                .allSatisfy(rank -> assertThat(rank.succeeded()).contains("opened 1\n", StandIn.CLEAN));
    }

    @ParameterizedTest
    @CsvSource({"lost-writes, data does not arrive", "no-peer-access, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"})
    void gpusThatCannotBePeersAreFoundOutAtTheStart(String defect, String reason) throws Exception {
        assertThat(driver.with("STANDIN_GPUS", 3)
                        .with("STANDIN_DEFECT", defect)
                        .test("StandInCases$Defect")
                        .succeeded())
                .contains(reason, StandIn.CLEAN);
    }

    @Test
    void withoutTheEndBarrierASlowPeerReadsWhatWasOverwritten() throws Exception {
        String test = "CudaIpcCases#aSourceMayBeOverwrittenAsSoonAsItsCallHasReturned";
        StandIn slow = driver.with("STANDIN_SLOW_GPU", 1);
        isClean(slow.test(test));

        Outcome outcome = slow.altered(directory, "collectives.cuh", "if (lane.any_lends()) lane.return_loans();", "")
                .test(test);

        assertThat(outcome.output()).contains("the first wrong element", " 1 failed");
    }

    @Test
    void withoutTheReleaseStagedDataDoesNotArrive() throws Exception {
        Outcome outcome = driver.altered(directory, "lane.cuh", "store_release(", "store_relaxed32(")
                .test("CudaIpcCases#anEngineMayTellJCudaToThrow");

        assertThat(outcome.output()).contains("the first wrong element", " 1 failed");
    }

    @Test
    void withoutAnOffsetTheTestkitFails() throws Exception {
        Outcome outcome = smallSlots
                .altered(directory, "collectives.cuh", "whole + piece.start", "whole")
                .test("CudaIpcConformance#rule1AllReduce");

        assertThat(outcome.output()).contains("wrong reduction", " 1 failed");
    }

    /** A context that has failed refuses to free anything, so this leaks as well. */
    @Test
    void anOverrunAndALeakAreReported() throws Exception {
        assertThat(driver.test("StandInCases$Misconduct").succeeded())
                .contains("a kernel's access is out of bounds")
                .containsPattern("stand-in: [12] violations, leaked \\d+ allocations");
    }

    private static void isClean(Outcome outcome) {
        assertThat(outcome.succeeded()).contains(StandIn.CLEAN);
    }
}
