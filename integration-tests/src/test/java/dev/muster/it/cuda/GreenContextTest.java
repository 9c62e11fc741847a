package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.JoinOptions;
import dev.muster.Plan;
import dev.muster.Simulation;
import dev.muster.cuda.internal.CudaDriverFile;
import dev.muster.partition.Division;
import dev.muster.partition.Gpu;
import dev.muster.provider.UnavailableException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The provider of real partitions, on the stand-in for the driver. */
@Tag("thorough")
class GreenContextTest {
    /** The drivers differ in how a green context's streams are made, and in what they say of such a stream. */
    @ParameterizedTest
    @CsvSource({
        "9, 132, 12050, 60 and 20 become 64 and 24",
        "8, 108, 12040, 55 and 53 become 56 and 52",
        "9, 132, 13000, 60 and 20 become 64 and 24"
    })
    void partitionsAreDisjointAndBothBackendsRunOnThem(int major, int sms, int version, String rounding)
            throws Exception {
        assertThat(StandIn.build()
                        .withNccl()
                        .with("STANDIN_MAJOR", major)
                        .with("STANDIN_SMS", sms)
                        .with("STANDIN_VERSION", version)
                        .test("GreenContextCases", "GreenContextCases$OnNccl", "GreenContextCases$Rounding")
                        .succeeded())
                .contains(rounding, " 0 skipped", StandIn.CLEAN);
    }

    @ParameterizedTest
    @CsvSource({"12020, the driver is for CUDA 12.2", "12040, it has no cu"})
    void aDriverWithoutThemLacksNothingElse(int version, String reason) throws Exception {
        assertThat(StandIn.build()
                        .withNccl()
                        .withoutGreenContexts()
                        .with("STANDIN_VERSION", version)
                        .test("GreenContextCases$Unsupported")
                        .succeeded())
                .contains(reason, "SM partitions need an NVIDIA driver for CUDA 12.4", StandIn.CLEAN);
    }

    @Test
    void aSplitThatTheGpuRefusesNamesThoseThatItAllows() throws Exception {
        assertThat(StandIn.build()
                        .with("STANDIN_MAJOR", 12)
                        .with("STANDIN_SMS", 48)
                        .with("STANDIN_DEFECT", "few-splits")
                        .test("GreenContextCases$FewSplits")
                        .succeeded())
                .contains(StandIn.CLEAN);
    }

    @Test
    void withoutADriverThereIsAReasonAndTheHostsPartitionsWork(@TempDir Path empty) {
        JoinOptions options = JoinOptions.builder()
                .environment(Map.of("MUSTER_CUDA_LIBRARY", empty.toString()))
                .build();
        assumeTrue(!CudaDriverFile.isInstalled(), "this machine has an NVIDIA driver");
        Plan plan = GreenContextCases.plan(Gpu.named("h100").orElseThrow(), 1, new Division(104, 28, 1));

        Simulation.of(plan).with(options).run(rank -> {
            assertThatExceptionOfType(UnavailableException.class)
                    .isThrownBy(() -> rank.partitions(CUDA))
                    .withMessageContainingAll("there is no libcuda.so.1 at " + empty, "install an NVIDIA driver");
            assertThat(rank.partitions().divisions()).hasSize(3);
        });
    }
}
