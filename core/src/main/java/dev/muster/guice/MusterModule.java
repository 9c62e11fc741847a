package dev.muster.guice;

import com.google.inject.Binder;
import com.google.inject.Key;
import com.google.inject.Module;
import com.google.inject.Scopes;
import com.google.inject.TypeLiteral;
import com.google.inject.multibindings.Multibinder;
import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Mapping;
import dev.muster.memory.MemoryKind;
import dev.muster.partition.StreamPartitioner;
import dev.muster.provider.MusterProvider;
import dev.muster.topology.ProcessTopology;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Binds the {@link Plan}, the {@link Rank}, and a {@link Communicator} for each {@link Group}. An injector serves one
 * rank. Immutable.
 *
 * {@snippet :
 * class Attention {
 *     @Inject
 *     Attention(@Group(Axis.ATTENTION_TP) Communicator tp) {}
 * }
 *
 * Injector injector = Guice.createInjector(MusterModule.of(Path.of("deployment.yaml")));
 * try (Rank rank = injector.getInstance(Rank.class)) {
 *     Attention attention = injector.getInstance(Attention.class);
 * }
 * }
 *
 * <p>The rank joins when it is first injected, and is the engine's to close. A group forms when its communicator is
 * first injected, which waits for its other members; so all ranks create their objects in the same order.
 *
 * <p>An engine overrides a provider by adding its own to the {@link Multibinder} of {@link MusterProvider}. A planner
 * then replaces Muster's, and any other provider is treated as by {@link JoinOptions.Builder#provider}.
 * {@link com.google.inject.util.Modules#override Modules.override} replaces any binding,
 * such as that of {@link JoinOptions}.
 *
 * <p>Guice calls {@code sun.misc.Unsafe} to generate classes, and the JVM warns of that. These bindings need no
 * generated class. For an engine's own, {@code -Dguice_bytecode_gen_option=DISABLED} makes Guice use reflection.
 */
@SuppressWarnings("exports") // To require Guice transitively would make every engine compile with it.
public final class MusterModule implements Module {
    private static final Key<Set<MusterProvider>> PROVIDERS = Key.get(new TypeLiteral<>() {});

    private final @Nullable Function<List<MusterProvider>, Plan> planWith;
    private final @Nullable Rank joined;

    private MusterModule(@Nullable Function<List<MusterProvider>, Plan> planWith, @Nullable Rank joined) {
        this.planWith = planWith;
        this.joined = joined;
    }

    /** Returns a module that plans the deployment in the files, merged in order, and joins it. */
    public static MusterModule of(Path... files) {
        List<Path> paths = List.of(files);
        return new MusterModule(planners -> plan(paths, planners), null);
    }

    /** Returns a module that joins a plan. It is too late to override a planner, so adding one is an error. */
    public static MusterModule of(Plan plan) {
        return new MusterModule(planned(plan), null);
    }

    private static Function<List<MusterProvider>, Plan> planned(Plan plan) {
        return planners -> {
            refuse(planners, "the plan is already made; give MusterModule.of the deployment's files");
            return plan;
        };
    }

    /**
     * Returns a module for a rank that has joined, as a simulation's has. It is too late to override a provider, so
     * adding one is an error, and {@link JoinOptions} is not bound. Nor is {@link Plan}, if the rank has none.
     */
    public static MusterModule of(Rank rank) {
        return new MusterModule(rank.plan().map(MusterModule::planned).orElse(null), rank);
    }

    /** Returns the key of the communicator that {@code @Group(value = axis, kind = kind)} asks for. */
    public static Key<Communicator> key(Axis axis, MemoryKind kind) {
        return Key.get(Communicator.class, new GroupLiteral(axis, kind));
    }

    // Guice would generate a class for each @Provides method, so all bindings are to lambdas.
    @Override
    public void configure(Binder binder) {
        Multibinder.newSetBinder(binder, MusterProvider.class);
        if (planWith != null) {
            binder.bind(Plan.class).toProvider(planning(binder, planWith)::get).in(Scopes.SINGLETON);
        }
        binder.bind(Rank.class).toProvider(joining(binder)::get).in(Scopes.SINGLETON);

        // Unscoped: the rank keeps its groups, and a singleton may be made eagerly, which would form every one.
        var rank = binder.getProvider(Rank.class);
        for (Axis axis : Axis.values()) {
            for (MemoryKind kind : MemoryKind.values()) {
                binder.bind(key(axis, kind)).toProvider(() -> rank.get().group(axis, kind));
            }
        }
    }

    private static Supplier<Plan> planning(Binder binder, Function<List<MusterProvider>, Plan> planWith) {
        var providers = binder.getProvider(PROVIDERS);
        return () -> planWith.apply(
                providers.get().stream().filter(MusterModule::isPlanner).toList());
    }

    private Supplier<Rank> joining(Binder binder) {
        var providers = binder.getProvider(PROVIDERS);
        if (joined != null) {
            return () -> {
                refuse(List.copyOf(providers.get()), joined + " has already joined; give providers to its JoinOptions");
                return joined;
            };
        }
        binder.bind(JoinOptions.class).toProvider(JoinOptions::defaults);
        var defaults = binder.getProvider(JoinOptions.class);
        var plan = binder.getProvider(Plan.class);
        return () -> {
            JoinOptions.Builder options = defaults.get().toBuilder();
            providers.get().stream().filter(provider -> !isPlanner(provider)).forEach(options::provider);
            return Muster.join(plan.get(), options.build());
        };
    }

    private static boolean isPlanner(MusterProvider provider) {
        return provider instanceof Mapping
                || provider instanceof ProcessTopology
                || provider instanceof StreamPartitioner;
    }

    private static Plan plan(List<Path> files, List<MusterProvider> planners) {
        Plan.Builder builder = Plan.builder().files(files);
        for (MusterProvider planner : planners) {
            if (planner instanceof Mapping mapping) {
                builder.mappingPlanner(mapping);
            }
            if (planner instanceof ProcessTopology topology) {
                builder.topologyPlanner(topology);
            }
            if (planner instanceof StreamPartitioner partitioner) {
                builder.partitionPlanner(partitioner);
            }
        }
        return builder.build();
    }

    private static void refuse(List<MusterProvider> providers, String reason) {
        if (!providers.isEmpty()) {
            List<String> names = providers.stream().map(MusterProvider::name).toList();
            throw new IllegalStateException("the providers " + names + " cannot be used, because " + reason);
        }
    }
}
