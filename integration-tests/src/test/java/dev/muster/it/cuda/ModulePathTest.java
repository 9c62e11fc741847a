package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.it.packaging.Libraries;
import dev.muster.it.packaging.Libraries.Place;
import dev.muster.it.packaging.program.Plain;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A GPU backend as a named module, on the stand-in. The other tests run it on the class path. */
@Tag("thorough")
class ModulePathTest {
    @Test
    void cudaIpcFindsItsKernelsAndJCudasNatives(@TempDir Path directory) throws Exception {
        StandIn standIn = StandIn.build();
        List<String> lines = Libraries.muster()
                .compile(directory, Plain.class, "uses dev.muster.collective.CollectiveProvider;")
                .run(
                        Place.MODULE_PATH,
                        List.of("--enable-native-access=jcuda"),
                        standIn.with("LD_LIBRARY_PATH", standIn.directory()).variables(),
                        "cuda-ipc");

        assertThat(lines).contains("[cuda-ipc 3, cuda-ipc 3]").noneMatch(line -> line.contains("WARNING"));
    }
}
