package dev.muster.guice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.Guice;
import com.google.inject.Inject;
import com.google.inject.Injector;
import com.google.inject.Key;
import com.google.inject.Module;
import com.google.inject.Stage;
import com.google.inject.multibindings.Multibinder;
import com.google.inject.util.Modules;
import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Mapping;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MusterModuleTest {
    private static final Plan ALONE = Plan.builder().worldSize(1).build();

    @TempDir
    Path directory;

    record Layers(Communicator attention, Communicator experts) {
        @Inject
        Layers(
                @Group(Axis.ATTENTION_TP) Communicator attention,
                @Group(value = Axis.MOE_EP, kind = MemoryKind.HOST) Communicator experts) {
            this.attention = attention;
            this.experts = experts;
        }
    }

    @Test
    void everyAxisIsBoundToTheRanksOwnCommunicator() {
        Plan plan = Plan.builder()
                .worldSize(4)
                .size(Axis.ATTENTION_TP, 2)
                .size(Axis.MOE_EP, 4)
                .build();
        Simulation.of(plan).run(rank -> {
            Injector injector = Guice.createInjector(MusterModule.of(rank));
            assertThat(injector.getInstance(Plan.class)).isSameAs(plan);
            assertThat(injector.getInstance(Rank.class)).isSameAs(rank);
            assertThat(injector.getInstance(Layers.class))
                    .isEqualTo(new Layers(rank.group(Axis.ATTENTION_TP), rank.group(Axis.MOE_EP)));
            for (Axis axis : Axis.values()) {
                assertThat(injector.getInstance(MusterModule.key(axis, MemoryKind.HOST)))
                        .isSameAs(rank.group(axis));
            }
        });
    }

    @Test
    void noGroupFormsUntilItIsInjected() {
        // Rank 1 asks for nothing, so a group that rank 0 formed would fail.
        Simulation.of(Plan.builder().worldSize(2).build()).run(rank -> {
            if (rank.worldRank() == 0) {
                Injector injector = Guice.createInjector(Stage.PRODUCTION, MusterModule.of(rank));
                assertThat(injector.getInstance(Rank.class)).isSameAs(rank);
            }
        });
    }

    @Test
    void eachInjectorJoinsOnceWithItsOwnOptions() throws Exception {
        Path file = deployment(2);
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            List<Future<Integer>> ranks = IntStream.range(0, 2)
                    .mapToObj(number -> threads.submit(() -> joinAs(number, file)))
                    .toList();
            assertThat(List.of(ranks.get(0).get(), ranks.get(1).get())).containsExactly(0, 1);
        }
    }

    private int joinAs(int number, Path file) {
        JoinOptions options =
                JoinOptions.builder().worldRank(number, 2).rendezvous(directory).build();
        Injector injector = Guice.createInjector(Modules.override(MusterModule.of(file))
                .with(binder -> binder.bind(JoinOptions.class).toInstance(options)));
        try (Rank rank = injector.getInstance(Rank.class)) {
            assertThat(injector.getInstance(Rank.class)).isSameAs(rank);
            assertThat(rank.plan()).containsSame(injector.getInstance(Plan.class));
            Communicator tp = injector.getInstance(Layers.class).attention();
            tp.barrier();
            return tp.rank();
        }
    }

    @Test
    void anEnginesPlannerReplacesMusters() throws IOException {
        Injector injector = Guice.createInjector(MusterModule.of(deployment(1)), adding(new OnGpuFive()));
        assertThat(injector.getInstance(Plan.class).mapping().orElseThrow().gpuId(0))
                .isEqualTo(5);
    }

    @Test
    void anEnginesDeviceReplacesTheOneOnTheClassPath() {
        Injector injector = Guice.createInjector(MusterModule.of(ALONE), adding(new MarkedDevice()));
        try (Rank rank = injector.getInstance(Rank.class)) {
            assertThatThrownBy(() -> rank.device(MemoryKind.HOST)).hasMessageContaining("the engine's device");
        }
    }

    @Test
    void aProviderThatComesTooLateIsRefused() {
        Injector planned = Guice.createInjector(MusterModule.of(ALONE), adding(new OnGpuFive()));
        assertThatThrownBy(() -> planned.getInstance(Plan.class))
                .cause()
                .hasMessageContainingAll("[five]", "the plan is already made");
        try (Rank rank = Muster.join(ALONE)) {
            Injector joined = Guice.createInjector(MusterModule.of(rank), adding(new MarkedDevice()));
            assertThatThrownBy(() -> joined.getInstance(Rank.class))
                    .cause()
                    .hasMessageContainingAll("[marked]", "has already joined");
        }
    }

    @Test
    void aRankWithoutAPlanHasItsGroupsBoundButNoPlan() {
        Simulation.of(2).run(rank -> {
            Injector injector = Guice.createInjector(MusterModule.of(rank));
            Communicator tp = injector.getInstance(MusterModule.key(Axis.DENSE_TP, MemoryKind.HOST));

            assertThat(tp.members()).containsExactly(0, 1);
            assertThat(injector.getExistingBinding(Key.get(Plan.class))).isNull();
        });
    }

    private Path deployment(int ranks) throws IOException {
        return Files.writeString(directory.resolve("deployment.yaml"), "cluster: {world_size: " + ranks + "}");
    }

    private static Module adding(MusterProvider provider) {
        return binder -> Multibinder.newSetBinder(binder, MusterProvider.class)
                .addBinding()
                .toInstance(provider);
    }

    private static final class OnGpuFive implements Mapping {
        @Override
        public String name() {
            return "five";
        }

        @Override
        public RankMap plan(MappingRequest request) {
            return RankMap.builder(1).gpuIds(5, 1).build();
        }
    }

    private static final class MarkedDevice implements DeviceProvider {
        @Override
        public String name() {
            return "marked";
        }

        @Override
        public int priority() {
            return Integer.MAX_VALUE;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.HOST;
        }

        @Override
        public Device open(RankContext rank) {
            throw new UnsupportedOperationException("the engine's device was opened");
        }
    }
}
