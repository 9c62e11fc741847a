package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.mapping.Axis;
import dev.muster.mapping.Layer;
import dev.muster.mapping.Mapping;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.topology.Stage;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlanTest {
    /** Lays two ranks out backwards. */
    public static final class Backwards implements Mapping {
        @Override
        public String name() {
            return "backwards";
        }

        @Override
        public int priority() {
            return 1;
        }

        @Override
        public RankMap plan(MappingRequest request) {
            RankMap.Builder map = RankMap.builder(2).order(Layer.DENSE, List.of(1, 0));
            Stream.of(Layer.values()).forEach(layer -> map.size(layer.axes().getFirst(), 2));
            return map.build();
        }
    }

    private static Plan.Builder world(int ranks) {
        return Plan.builder().worldSize(ranks);
    }

    private static Plan.Builder pipeline(double fraction) {
        return Plan.builder()
                .stage(Stage.builder("a")
                        .tpSize(2)
                        .gpuIds(0, 1)
                        .memoryFraction(fraction)
                        .build());
    }

    @Test
    void theWorldIsTheModelsRanksOrThePipelinesProcessesOrOneRank() {
        assertThat(Stream.of(world(6), pipeline(0.5), Plan.builder())
                        .map(plan -> plan.build().worldSize()))
                .containsExactly(6, 2, 1);
    }

    @Test
    void aModelAndAPipelineExcludeEachOther() {
        assertThatThrownBy(pipeline(0.5).worldSize(2)::build).hasMessageContaining("either one model");
    }

    @Test
    void callsApplyOnTopOfFiles(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("a.yaml"), """
                cluster: {world_size: 4}
                parallelism: {dense: {tp: 2}}
                gpu: a100
                pdmux: {decode_bs_divisor: 8}
                """);
        Plan plan = world(8).gpu("h100")
                .partitions(pdmux -> pdmux.divisionCount(3))
                .file(file)
                .build();

        assertThat(plan.mapping().orElseThrow().size(Axis.DENSE_DP)).isEqualTo(4);
        assertThat(plan.partitions().orElseThrow().gpu().smCount()).isEqualTo(132);
    }

    @Test
    void theFingerprintIgnoresWhatWasInferred() {
        assertThat(world(4).size(Axis.DENSE_TP, 2).build().fingerprint())
                .isEqualTo(world(4).size(Axis.DENSE_DP, 2).build().fingerprint());
    }

    @Test
    void theFingerprintTellsPlansApart() {
        Stream<Plan.Builder> plans = Stream.of(
                Plan.builder(),
                world(2),
                world(2).size(Axis.MOE_EP, 2),
                world(2).mapping(cluster -> cluster.nodeCount(2)),
                world(2).mapping(cluster -> cluster.baseGpuId(1)),
                world(2).mappingPlanner(new Backwards()),
                world(2).gpu("h100").partitions(_ -> {}),
                world(2).gpu("h100").partitions(pdmux -> pdmux.decodeBatchDivisor(9)),
                world(2).contextParallel(settings -> settings.scanBackend("java")),
                world(2).contextParallel(settings -> settings.scanBackend("aparapi")),
                pipeline(0.5),
                pipeline(0.6));

        assertThat(plans.map(plan -> plan.build().fingerprint())).doesNotHaveDuplicates();
    }

    @Test
    void aPlannerOfHigherPriorityOnTheClassPathIsTaken(@TempDir Path directory) throws IOException {
        Path services = Files.createDirectories(directory.resolve("META-INF/services"));
        Files.writeString(services.resolve(Mapping.class.getName()), Backwards.class.getName());
        Thread thread = Thread.currentThread();
        ClassLoader original = thread.getContextClassLoader();
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {directory.toUri().toURL()}, original)) {
            thread.setContextClassLoader(loader);
            assertThat(world(2).build().mapping().orElseThrow().group(Axis.DENSE_TP, 0))
                    .containsExactly(1, 0);
        } finally {
            thread.setContextClassLoader(original);
        }
    }

    @Test
    void everyExamplePlansWithoutAWarning() throws IOException {
        try (Stream<Path> files = Files.list(Path.of(System.getProperty("muster.root"), "examples"))) {
            assertThat(files.filter(file -> file.toString().endsWith(".yaml")))
                    .isNotEmpty()
                    .allSatisfy(file ->
                            assertThat(Plan.read(List.of(file)).warnings()).isEmpty());
        }
    }
}
