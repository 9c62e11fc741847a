package dev.muster.context;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.CallListener;
import dev.muster.Plan;
import dev.muster.Simulation;
import dev.muster.mapping.Axis;
import dev.muster.mapping.ContextSettings;
import dev.muster.mapping.ContextSettings.AllGather;
import dev.muster.mapping.ContextSettings.Halo;
import dev.muster.memory.Buffer;
import dev.muster.provider.Availability;
import dev.muster.provider.MusterException;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import dev.muster.scan.Direction;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.ScanKernelProvider;
import dev.muster.scan.StateShape.Form;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where settings and groups come from, and that each setting changes what runs. */
class ContextSettingsTest {
    private static final Map<String, String> VARIABLES = Map.of(
            "CP_SCAN_BACKEND",
            "torch",
            "CP_ALLGATHER_IMPL",
            " List ",
            "CP_HALO_IMPL",
            "P2P",
            "CP_TRITON_BLOCK_FUSION",
            "on");

    private final Logger logger = Logger.getLogger("dev.muster");
    private final List<String> warnings = new CopyOnWriteArrayList<>();

    @BeforeEach
    void catchWarnings() {
        logger.setFilter(record -> !warnings.add(record.getMessage()));
    }

    @AfterEach
    void stopCatchingWarnings() {
        logger.setFilter(null);
    }

    @Test
    void withNothingSaidTheDefaultsApply() {
        assertThat(resolve(ScanCases.plan(2), Map.of()))
                .hasToString(
                        "{scan_backend=java, allgather_impl=collective, halo_impl=collective, block_fusion=false}");
        assertThat(warnings).isEmpty();
    }

    @Test
    void eachVariableGivesOneWarningThatNamesItsKey() {
        assertThat(resolve(ScanCases.plan(2), VARIABLES))
                .hasToString("{scan_backend=java, allgather_impl=list, halo_impl=p2p, block_fusion=true}");
        assertThat(warnings)
                .satisfiesExactly(
                        w -> assertThat(w).contains("CP_SCAN_BACKEND", "context_parallel.scan_backend: java"),
                        w -> assertThat(w).contains("CP_ALLGATHER_IMPL", "context_parallel.allgather_impl: list"),
                        w -> assertThat(w).contains("CP_HALO_IMPL", "context_parallel.halo_impl: p2p"),
                        w -> assertThat(w).contains("CP_TRITON_BLOCK_FUSION", "context_parallel.block_fusion: true"));
    }

    @Test
    void anUnknownValueInAVariableGivesTheDefaultAndAWarning() {
        assertThat(resolve(ScanCases.plan(2), Map.of("CP_HALO_IMPL", "list", "CP_TRITON_BLOCK_FUSION", "maybe")))
                .isEqualTo(resolve(ScanCases.plan(2), Map.of()));
        assertThat(warnings)
                .satisfiesExactly(
                        w -> assertThat(w).contains("'list', not one of collective, p2p", "context_parallel.halo_impl"),
                        w -> assertThat(w).contains("'maybe'", "the default, false"));
    }

    @Test
    void theBuilderHidesTheFileAndBothHideTheVariables(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(
                directory.resolve("cp.yaml"),
                "context_parallel: {scan_backend: triton, allgather_impl: collective, triton_block_fusion: false}");
        assertThat(Plan.builder().file(file).build().contextParallel().scanBackend())
                .isEqualTo("aparapi");

        Plan.Builder plan = ScanCases.plan(2).file(file).contextParallel(s -> s.scanBackend("java"));

        assertThat(resolve(plan, VARIABLES))
                .hasToString("{scan_backend=java, allgather_impl=collective, halo_impl=p2p, block_fusion=false}");
        assertThat(warnings).singleElement().asString().contains("CP_HALO_IMPL");
    }

    /** Opens twice on each rank, which must not repeat a warning. */
    private static ContextSettings resolve(Plan.Builder plan, Map<String, String> variables) {
        return Simulation.of(plan.build())
                .with(ScanCases.options().environment(variables).build())
                .call(rank -> {
                    ContextParallel.of(rank).close();
                    return ContextParallel.of(rank).settings();
                })
                .getLast();
    }

    @Test
    void ranksWithDifferentSettingsAllFail() {
        List<Throwable> failures = ScanCases.world(3)
                .with(rank -> ScanCases.options()
                        .environment(rank == 1 ? Map.of("CP_HALO_IMPL", "p2p") : Map.of())
                        .build())
                .call(rank -> catchThrowable(() -> ContextParallel.of(rank)));

        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure)
                        .isInstanceOf(MusterException.class)
                        .hasMessageFindingMatch(
                                "ranks \\[0, 2].*halo_impl=collective.*\\s.*ranks \\[1].*halo_impl=p2p"));
    }

    @Test
    void aKernelThatOneRankLacksFailsAll() {
        List<Throwable> failures = ScanCases.world(2)
                .with(rank -> (rank == 1 ? ScanCases.options().provider(new Spy(Set.of(), false)) : ScanCases.options())
                        .build())
                .call(rank -> catchThrowable(() -> ContextParallel.of(rank)));

        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure)
                        .isInstanceOf(UnavailableException.class)
                        .hasMessageContainingAll("scan_backend 'java'", "ranks [1]: it is broken; mend it"));
    }

    @ParameterizedTest
    @CsvSource({"false, scan multiply correct close", "true, scan reduce close"})
    void blockFusionDoesWithoutProducts(boolean fused, String expected) {
        Set<String> called = ConcurrentHashMap.newKeySet();
        ScanCases.world(3)
                .with(ScanCases.options().provider(new Spy(called, true)).build())
                .run(rank -> {
                    ContextParallel cp = ContextParallel.builder(rank)
                            .settings(s -> s.blockFusion(fused))
                            .build();
                    Sharding sharding = Sharding.contiguous(9, 3);
                    cp.scan(
                            sharding,
                            Direction.FORWARD,
                            new ScanProblem(Form.MATRIX, 2, sharding, cp.rank()).recurrence(false, false));
                });

        assertThat(called).containsExactlyInAnyOrder(expected.split(" "));
    }

    @ParameterizedTest
    @CsvSource({
        "COLLECTIVE, P2P, all-gather exchange",
        "LIST, COLLECTIVE, broadcast broadcast all-gather",
        "P2P, P2P, exchange exchange"
    })
    void eachWayMakesItsOwnCalls(AllGather allGather, Halo halo, String expected) {
        List<String> calls = new ArrayList<>();
        CallListener listener = (_, operation, _, _) -> calls.add(operation.toString());
        ScanCases.world(2)
                .with(rank -> (rank == 0 ? ScanCases.options().listener(listener) : ScanCases.options()).build())
                .run(rank -> {
                    ContextParallel cp = ContextParallel.builder(rank)
                            .settings(s -> s.allGather(allGather).halo(halo))
                            .build();
                    if (rank.worldRank() == 0) {
                        calls.clear();
                    }
                    Sharding sharding = Sharding.contiguous(4, 2);
                    cp.gather(sharding, StepLayout.rows(1), Buffer.wrap(new int[2]), Buffer.wrap(new int[4]));
                    cp.leftHalo(sharding, StepLayout.rows(1), Buffer.wrap(new int[2]), 1, Buffer.wrap(new int[1]));
                });

        assertThat(calls).containsExactly(expected.split(" "));
    }

    @Test
    void groupsFollowTheAxisOrAreContiguous() {
        Plan plan = Plan.builder()
                .worldSize(4)
                .size(Axis.ATTENTION_TP, 2)
                .size(Axis.ATTENTION_CP, 2)
                .build();
        Simulation.of(plan).with(ScanCases.options().build()).run(rank -> {
            int r = rank.worldRank();
            assertThat(ContextParallel.of(rank).group().members()).containsExactly(r % 2, r % 2 + 2);
            assertThat(ContextParallel.builder(rank)
                            .contiguous(2)
                            .build()
                            .group()
                            .members())
                    .containsExactly(r / 2 * 2, r / 2 * 2 + 1);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> ContextParallel.builder(rank).contiguous(3))
                    .withMessage("cp_size=3 does not divide world_size=4; it can be one of [1, 2, 4]");
        });
    }

    @Test
    void withoutAPlanItIsOff() {
        assertThat(Simulation.of(2)
                        .with(ScanCases.options().build())
                        .call(rank -> ContextParallel.of(rank).size()))
                .containsExactly(1, 1);
    }

    /** Hides the kernel {@code java} with one that computes nothing and notes which of its methods are called. */
    private record Spy(Set<String> called, boolean usable) implements ScanKernelProvider {
        @Override
        public String name() {
            return "java";
        }

        @Override
        public Availability probe(Settings settings) {
            return usable ? Availability.available() : Availability.unavailable("it is broken", "mend it");
        }

        @Override
        public ScanKernel open(RankContext rank) {
            return (ScanKernel) Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {ScanKernel.class}, (_, method, _) -> {
                        called.add(method.getName());
                        return null;
                    });
        }
    }
}
