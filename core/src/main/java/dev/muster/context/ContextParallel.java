package dev.muster.context;

import dev.muster.Communicator;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.internal.join.ProviderLoader;
import dev.muster.mapping.Axis;
import dev.muster.mapping.ContextSettings;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.MusterException;
import dev.muster.provider.RankContext;
import dev.muster.provider.UnavailableException;
import dev.muster.scan.Direction;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.ScanKernelProvider;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One member's end of a group that splits sequences among its members.
 *
 * {@snippet :
 * ContextParallel cp = ContextParallel.of(rank);
 * Sharding sharding = Sharding.contiguous(length, cp.size());
 * cp.split(sharding, StepLayout.rows(hidden), whole, shard);
 * cp.leftHalo(sharding, StepLayout.rows(hidden), shard, 3, halo);
 * cp.scan(sharding, Direction.FORWARD, Recurrence.ofMatrices(heads, 64, w, u, s));
 * }
 *
 * <p>Make one and keep it: it owns scratch memory and a scan kernel, until it or its rank is closed. The rules of its
 * calls are those of {@link ContextOperations}.
 */
public final class ContextParallel extends ContextOperations implements AutoCloseable {
    private final Communicator group;
    private final Device device;
    private final ContextSettings settings;
    private final ContextRegistry owner;
    private final @Nullable DistributedScan scan;
    private final Map<DeviceStream, ContextOperations> views = new HashMap<>();

    private ContextParallel(
            Communicator group,
            Device device,
            ContextSettings settings,
            @Nullable ScanKernel kernel,
            ContextRegistry owner) {
        super(group, group, device, device, settings, new CallGuard());
        this.group = group;
        this.device = device;
        this.settings = settings;
        this.owner = owner;
        scan = kernel == null
                ? null
                : new DistributedScan(kernel, settings.blockFusion(), group.rank(), device, gatherer);
    }

    /** Returns a new end of the rank's group along the cp axis, on host memory, as {@link Builder#build} does. */
    public static ContextParallel of(Rank rank) {
        return builder(rank).build();
    }

    /** Returns a builder that starts from the rank's plan. Without a mapping, the rank is in a group by itself. */
    public static Builder builder(Rank rank) {
        return new Builder(rank);
    }

    /** Returns the communicator that carries the calls. It stays the rank's, and the engine may use it too. */
    public Communicator group() {
        return group;
    }

    /** Returns the settings in force, which are the same on every member. */
    public ContextSettings settings() {
        return settings;
    }

    /**
     * Says what does the arithmetic of {@link #scan}, such as the OpenCL device; nothing if the memory is a device's.
     */
    public Optional<String> scanKernel() {
        return Optional.ofNullable(scan).map(DistributedScan::description);
    }

    /**
     * Returns the calls in the form that only enqueues them on a stream. Each stream has scratch memory of its own,
     * kept until this is closed. Before capturing calls in a graph, make the largest of them once, so that none
     * allocates.
     */
    public ContextOperations on(DeviceStream stream) {
        try (CallGuard _ = guard.enter()) {
            return views.computeIfAbsent(
                    stream, _ -> new ContextOperations(group, group.on(stream), device, stream, settings, guard));
        }
    }

    /**
     * Runs recurrences along the whole sequence, and gives each member the states of its own steps. All of them share
     * one all-gather, of a transition and an offset for each {@linkplain Sharding#spans() span}, however long it is.
     *
     * @throws IllegalStateException unless the group is on host memory; see {@link #gatherSummaries}
     */
    public void scan(Sharding sharding, Direction direction, Recurrence... recurrences) {
        if (scan == null) {
            throw new IllegalStateException("Muster scans on the host, but " + group + " moves " + group.kind()
                    + " memory; run the engine's own kernels around gatherSummaries");
        }
        try (CallGuard _ = guard.enter()) {
            checkMembers(sharding);
            scan.scan(group, sharding, Objects.requireNonNull(direction, "direction"), List.of(recurrences));
        }
    }

    /** Gives up the scratch memory and the kernel, once no call needs them. The communicator stays open. */
    @Override
    public void close() {
        owner.forget(this);
        guard.shut(() -> {
            release();
            views.values().forEach(ContextOperations::release);
            if (scan != null) {
                scan.close();
            }
        });
    }

    @Override
    public String toString() {
        return "context parallelism on " + group + " with " + settings;
    }

    /** Chooses the group and the settings. All members choose alike. Not safe for concurrent use. */
    public static final class Builder {
        private final Rank rank;
        private final ContextSettings.Builder settings;
        private MemoryKind kind = MemoryKind.HOST;
        private String prefix = "";
        private @Nullable List<Integer> members;
        private boolean coversWorld = true;

        private Builder(Rank rank) {
            this.rank = rank;
            settings =
                    rank.plan().map(plan -> plan.contextParallel().toBuilder()).orElseGet(ContextSettings::builder);
        }

        /**
         * Divides the world into groups of consecutive ranks, in place of the cp axis.
         *
         * @throws IllegalArgumentException unless {@code size} divides the world
         */
        public Builder contiguous(int size) {
            int world = rank.worldSize();
            if (size < 1 || world % size != 0) {
                List<Integer> sizes = IntStream.rangeClosed(1, world)
                        .filter(n -> world % n == 0)
                        .boxed()
                        .toList();
                throw new IllegalArgumentException(
                        "cp_size=" + size + " does not divide world_size=" + world + "; it can be one of " + sizes);
            }
            int first = rank.worldRank() / size * size;
            members = IntStream.range(first, first + size).boxed().toList();
            coversWorld = true;
            return this;
        }

        /** Uses a group of any world ranks, this one among them, in place of the cp axis. */
        public Builder members(List<Integer> worldRanks) {
            members = List.copyOf(worldRanks);
            coversWorld = false;
            return this;
        }

        /** Sets the kind of memory that calls take; by default the host's. */
        public Builder kind(MemoryKind memory) {
            kind = Objects.requireNonNull(memory, "memory");
            return this;
        }

        /** Uses a communicator of its own, so that ends with different names may be in use at the same time. */
        public Builder name(String name) {
            prefix = name + "/";
            return this;
        }

        /** Gives settings on top of the plan's. What neither gives comes from the {@code CP_} variables. */
        public Builder settings(Consumer<ContextSettings.Builder> description) {
            description.accept(settings);
            return this;
        }

        /**
         * Forms the group and waits for all members, which succeed or fail together.
         *
         * @throws UnavailableException if a member cannot use the scan kernel
         * @throws MusterException if the members have different settings
         */
        public ContextParallel build() {
            RankContext context = rank.context();
            ContextRegistry state = context.shared(ContextRegistry.class, ContextRegistry::new);
            List<Integer> ranks = members != null ? members : alongAxis();
            // Only rank 0 logs warnings. If the groups need not cover the world, each group's first member does.
            boolean logsWarnings = coversWorld ? rank.worldRank() == 0 : ranks.indexOf(rank.worldRank()) == 0;
            ContextSettings resolved = ContextEnvironment.resolve(
                    settings.build(), context.settings(), logsWarnings ? state::warnOnce : (_, _) -> {});

            Communicator group = rank.group(prefix + Axis.ATTENTION_CP.key(), ranks, kind);
            Device device = rank.device(kind);
            SetupAgreement agreement = new SetupAgreement(group, device);
            agreement.checkSame(resolved);
            String name = resolved.scanBackend();
            ScanKernel kernel =
                    kind == MemoryKind.HOST ? agreement.openOnAll(name, () -> openKernel(context, name)) : null;
            return state.adopt(new ContextParallel(group, device, resolved, kernel, state));
        }

        private static ScanKernel openKernel(RankContext context, String name) {
            List<ScanKernelProvider> providers = context.providers(ScanKernelProvider.class);
            ScanKernelProvider provider = providers.stream()
                    .filter(candidate -> candidate.name().equals(name))
                    .findFirst()
                    .orElseThrow(() -> new UnavailableException("no scan kernel has that name; the class path has "
                            + providers.stream().map(ScanKernelProvider::name).toList()));
            Availability availability = ProviderLoader.probe(provider, context.settings());
            if (!availability.isAvailable()) {
                throw new UnavailableException(availability.detail());
            }
            return provider.open(context);
        }

        private List<Integer> alongAxis() {
            return rank.plan()
                    .flatMap(Plan::mapping)
                    .map(mapping -> mapping.group(Axis.ATTENTION_CP, rank.worldRank()))
                    .orElse(List.of(rank.worldRank()));
        }
    }
}
