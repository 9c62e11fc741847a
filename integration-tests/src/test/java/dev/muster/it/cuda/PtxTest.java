package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.jcuda.internal.driver.CudaKernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The PTX that the jars ship is what its source says, and what a GPU needs. */
@Tag("thorough")
class PtxTest {
    static final Path PTX =
            Toolchain.ROOT.resolve("backend-jcuda/src/main/resources/dev/muster/jcuda/internal/driver/kernels.ptx");
    private static final Path FOLD = Toolchain.ROOT.resolve(
            "backend-panama/src/main/resources/dev/muster/panama/internal/driver/local_fold.ptx");
    private static final Path SMID =
            Toolchain.ROOT.resolve("integration-tests/src/test/resources/dev/muster/it/cuda/smid.ptx");

    @TempDir
    Path directory;

    @Test
    void itMatchesItsSource() throws Exception {
        Toolchain.tool("12.4/.complete");
        Toolchain.tool("12.9/.complete");

        ChildProcess.run(Toolchain.ROOT.resolve("scripts/build-ptx"), directory).succeeded();

        for (Path ptx : List.of(PTX, FOLD, SMID)) {
            assertThat(Files.mismatch(directory.resolve(Toolchain.ROOT.relativize(ptx)), ptx))
                    .as("the first byte of %s that differs; run scripts/build-ptx", ptx.getFileName())
                    .isEqualTo(-1);
        }
    }

    @ParameterizedTest
    @CsvSource({"12.4, sm_70", "12.9, sm_100"})
    void theKernelsThatStandAloneAssembleToo(String release, String target) throws Exception {
        for (Path ptx : List.of(FOLD, SMID)) {
            ChildProcess.run(
                            Toolchain.tool(release + "/bin/ptxas"),
                            "-arch=" + target,
                            "-o",
                            directory.resolve("cubin"),
                            ptx)
                    .succeeded();
        }
        assertThat(Files.readAllLines(FOLD)).contains(".version 8.0", ".target sm_70");
        assertThat(SMID).content().contains("%smid");
    }

    @ParameterizedTest
    @CsvSource({"12.4, sm_80", "12.4, sm_90", "12.9, sm_100"})
    void itAssemblesWithoutSpillsAndTheSumsWithin64Registers(String release, String target) throws Exception {
        Path ptxas = Toolchain.tool(release + "/bin/ptxas");

        String report = ChildProcess.run(ptxas, "-v", "-arch=" + target, "-o", directory.resolve("cubin"), PTX)
                .succeeded();

        assertThat(report.lines().filter(line -> line.contains("spill")).map(String::strip))
                .hasSize(CudaKernel.values().length)
                .containsOnly("0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads");
        for (CudaKernel kernel : CudaKernel.values()) {
            Matcher used = Pattern.compile("'" + kernel.entry() + "'.*?Used (\\d+) registers", Pattern.DOTALL)
                    .matcher(report);
            assertThat(used.find()).isTrue();
            int most = kernel.entry().matches(".*_[248]") ? 64 : 128 / kernel.blocksPerSm();
            assertThat(Integer.parseInt(used.group(1)))
                    .as("the registers of %s", kernel)
                    .isLessThanOrEqualTo(most);
        }
    }

    @Test
    void aDriverForCuda124CanReadIt() throws IOException {
        assertThat(Files.readAllLines(PTX)).contains(".version 8.4", ".target sm_80");
    }

    @Test
    void theHostKnowsWhatEachKernelTakesAndHowManyBlocksFitAnSm() throws IOException {
        for (CudaKernel kernel : CudaKernel.values()) {
            assertThat(body(kernel))
                    .contains(
                            kernel.entry() + "_param_0[" + kernel.parameterBytes() + "]",
                            ".minnctapersm " + kernel.blocksPerSm());
        }
    }

    @Test
    void dataMovesInWideAccessesBetweenSystemScopeBarriers() throws IOException {
        for (CudaKernel kernel : List.of(
                CudaKernel.MOVE,
                CudaKernel.REDUCE,
                CudaKernel.REDUCE_BF16_8,
                CudaKernel.EXCHANGE,
                CudaKernel.LONG_EXCHANGE)) {
            assertThat(body(kernel))
                    .contains("ld.global.v4.u32", "st.global.v4.u32", "st.release.sys", "ld.acquire.sys", "bar.sync");
        }
        assertThat(body(CudaKernel.PACKETS)).contains("st.relaxed.sys.global.v2.u64", "ld.relaxed.sys.global.v2.u64");
    }

    @Test
    void releasesAreTheOnlyFencesAndHalvesAreRoundedInPairs() throws IOException {
        assertThat(Files.readAllLines(PTX))
                .noneMatch(Pattern.compile("fence\\.|membar").asPredicate());
        assertThat(body(CudaKernel.REDUCE_BF16_2)).contains("cvt.rn.bf16x2.f32");
        assertThat(body(CudaKernel.REDUCE_FP16_2)).contains("cvt.rn.f16x2.f32");
    }

    @Test
    void nothingIsReadThroughTheIncoherentCacheOrRoundedOtherwiseThanOnTheHost() throws IOException {
        assertThat(Files.readAllLines(PTX))
                .noneMatch(Pattern.compile("ld\\.global\\.nc|fma\\.|\\.ftz|\\.approx|div\\.full")
                        .asPredicate());
    }

    private static String body(CudaKernel kernel) throws IOException {
        return Pattern.compile("\\.entry ")
                .splitAsStream(Files.readString(PTX))
                .filter(entry -> entry.startsWith(kernel.entry() + "("))
                .findFirst()
                .orElseThrow();
    }
}
