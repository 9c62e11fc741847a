package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.panama.internal.driver.BindingCheck;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The bindings and the backend against NCCL itself and NVIDIA's headers, as far as that goes without a GPU. */
class RealNcclTest {
    private StandIn real;

    @BeforeEach
    void find() throws Exception {
        Path libraries = Toolchain.nccl().resolve("lib");
        // The stand-in would otherwise bring in the system's libstdc++, which is too old for this build of NCCL.
        real = StandIn.build().with("LD_LIBRARY_PATH", libraries).with("NCCL_SOCKET_IFNAME", "lo");
    }

    @Test
    void theLibraryWorksAndTheCompilerAgreesWithTheBindings(@TempDir Path directory) throws Exception {
        Path claims = directory.resolve("claims.cpp");
        assertThat(real.with("OTHER_NCCL", real.withNccl().variables().get("MUSTER_NCCL_LIBRARY"))
                        .test("RealNcclCases")
                        .succeeded())
                .contains(" 0 skipped");
        real.run(BindingClaims.class.getName(), claims.toString()).succeeded();

        assertThat(claims).content().contains("ncclAllReduce", "CUdevResource_st", "NCCL_CONFIG_INITIALIZER");
        ChildProcess.run(
                        "g++",
                        "-std=c++20",
                        "-fsyntax-only",
                        "-include",
                        Toolchain.tool("12.9-headers/targets/x86_64-linux/include/cuda.h"),
                        "-include",
                        Toolchain.nccl().resolve("include/nccl.h"),
                        "-isystem",
                        Toolchain.headers(),
                        claims)
                .succeeded();
    }

    /** The stand-in gets the backend as far as NCCL, whose CUDA runtime finds no GPU behind it. */
    @Test
    void aStartUpWithoutAGpuFailsOnEveryRank() throws Exception {
        assertThat(real.test("NcclStandInCases$FailedStart").succeeded())
                .contains("NCCL did not start: ncclCommInitRankConfig failed with code 1, unhandled cuda error")
                .contains(StandIn.CLEAN);
    }

    @Test
    void theBindingsHaveTheFunctionsThatTheListsName() throws Exception {
        for (Class<?> bindings : BindingClaims.BINDINGS) {
            Path list =
                    Toolchain.ROOT.resolve("backend-panama/src/main/jextract/" + bindings.getSimpleName() + ".symbols");
            assertThat(BindingCheck.functions(bindings))
                    .containsExactlyInAnyOrderElementsOf(Files.readAllLines(list).stream()
                            .filter(line -> line.startsWith("--include-function "))
                            .map(line -> line.split(" ", -1)[1])
                            .toList());
        }
    }
}
