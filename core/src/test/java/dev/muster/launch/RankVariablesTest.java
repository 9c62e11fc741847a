package dev.muster.launch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Muster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RankVariablesTest {
    @Test
    void aProcessIsToldItsBudgetInBytesAndTheGpusOfItsWorkers(@TempDir Path directory) throws IOException {
        RankVariables ranks = RankVariables.of(Muster.plan(Files.writeString(directory.resolve("stages.yaml"), """
                stages:
                  - {name: draw, process: draw, gpu: 0, allow_child_processes: true, runtime_gpu_ids: [0, 1],
                     total_reserve_bytes: 2GiB}
                  - {name: write, process: write}
                """)));
        Map<String, String> variables = new HashMap<>();
        ranks.set(0, variables);
        assertThat(variables)
                .containsEntry("MUSTER_MEMORY_BYTES", "2147483648")
                .containsEntry("MUSTER_RUNTIME_GPU_IDS", "0,1");
        ranks.set(1, variables);
        assertThat(variables).doesNotContainKeys("MUSTER_MEMORY_BYTES", "MUSTER_RUNTIME_GPU_IDS");
    }
}
