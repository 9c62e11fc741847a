package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.it.packaging.Libraries;
import dev.muster.it.packaging.Libraries.Place;
import dev.muster.it.packaging.program.Plain;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The GPU backends as named modules, on the stand-ins. The other tests run them on the class path. */
@Tag("thorough")
class ModulePathTest {
    @TempDir
    Path directory;

    @Test
    void cudaIpcFindsItsKernelsAndJCudasNatives() throws Exception {
        assertThat(run(StandIn.build(), "cuda-ipc")).contains("[cuda-ipc 3, cuda-ipc 3]", StandIn.CLEAN);
    }

    @Test
    void ncclFindsItsLibrary() throws Exception {
        assertThat(run(StandIn.build().withNccl(), "nccl")).contains("[nccl 3, nccl 3]", StandIn.CLEAN);
    }

    private List<String> run(StandIn standIn, String backend) throws IOException, InterruptedException {
        List<String> lines = Libraries.muster()
                .compile(directory, Plain.class, "uses dev.muster.collective.CollectiveProvider;")
                .run(
                        Place.MODULE_PATH,
                        List.of("--enable-native-access=jcuda,dev.muster.panama"),
                        standIn.with("LD_LIBRARY_PATH", standIn.directory()).variables(),
                        backend);
        assertThat(lines).noneMatch(line -> line.contains("WARNING"));
        return lines;
    }
}
