package dev.muster;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.internal.call.Dispatcher;
import dev.muster.internal.call.FormedGroup;
import dev.muster.internal.call.Tracer;
import dev.muster.internal.join.FormationAttempts;
import dev.muster.internal.join.GroupFormation;
import dev.muster.internal.join.GroupRequest;
import dev.muster.internal.join.World;
import dev.muster.internal.mapping.GridMapping;
import dev.muster.mapping.Axis;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.partition.PartitionPlan;
import dev.muster.provider.RankContext;
import dev.muster.provider.UnavailableException;
import dev.muster.topology.PlannedProcess;
import dev.muster.topology.ProcessMap;
import dev.muster.topology.StageGroup;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One member of a world, from {@link Muster#join}: the source of its communicators, buffers and streams, all of which
 * it closes when it is closed. Safe for concurrent use.
 *
 * <p>A group is formed by its members alone. The first request for one waits for all members, and later requests return
 * the same communicator; so members that need several groups ask for them in the same order. Forming throws {@link
 * CommunicationException} if a member fails or does not come, and {@link UnavailableException} if no backend suits.
 */
public final class Rank implements AutoCloseable {
    private final World world;
    private final @Nullable Plan plan;
    private final @Nullable CallListener listener;
    private final ConcurrentMap<GroupKey, Slot> groups = new ConcurrentHashMap<>();
    private final ConcurrentMap<MemoryKind, Partitions> partitions = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable RankMap defaultMapping;

    Rank(World world, @Nullable Plan plan, @Nullable CallListener listener) {
        this.world = world;
        this.plan = plan;
        this.listener = listener;
    }

    /** Returns this rank's number in the world, from 0. */
    public int worldRank() {
        return world.worldRank();
    }

    /** Returns the number of ranks in the world. */
    public int worldSize() {
        return world.worldSize();
    }

    /**
     * Returns the index of the GPU that the plan or else the launcher gives this rank. That is its CUDA ordinal, unless
     * the process sees only one GPU or {@code MUSTER_CUDA_DEVICES} lists others. Where the launcher places the ranks on
     * other nodes than the plan does, its local rank picks among the GPUs that the plan gives a node.
     */
    public int gpuId() {
        return world.gpuId();
    }

    /**
     * Returns this rank as providers see it. A library that builds on Muster finds the rank's settings and providers
     * there, and can keep state that is closed with the rank.
     */
    public RankContext context() {
        return world;
    }

    /** Returns the plan that the world joined with, if it has one. */
    public Optional<Plan> plan() {
        return Optional.ofNullable(plan);
    }

    /**
     * Returns the plan's mapping. Where there is no plan, or it describes neither a model nor a pipeline, every layer
     * is tensor-parallel over the whole world. That default counts all ranks as one node, wherever they run.
     *
     * @throws IllegalStateException if the plan describes a pipeline
     */
    public RankMap mapping() {
        if (plan().flatMap(Plan::topology).isPresent()) {
            throw new IllegalStateException(this + " is part of a pipeline, which has no axes; use stageGroup");
        }
        return plan().flatMap(Plan::mapping).orElseGet(this::defaultMapping);
    }

    /** Not by a planner from the class path: without a plan, nothing checks that all ranks have the same one. */
    private RankMap defaultMapping() {
        RankMap known = defaultMapping;
        if (known == null) {
            known = new GridMapping()
                    .plan(MappingRequest.builder().worldSize(worldSize()).build());
            defaultMapping = known;
        }
        return known;
    }

    /**
     * Returns the process of a pipeline that this rank is.
     *
     * @throws IllegalStateException if the plan has no stages
     */
    public PlannedProcess process() {
        return topology().process(worldRank());
    }

    private ProcessMap topology() {
        return plan().flatMap(Plan::topology)
                .orElseThrow(() -> new IllegalStateException(
                        this + " is not part of a pipeline; join with a plan that has stages"));
    }

    /** Returns the group of all ranks, on host memory. */
    public Communicator world() {
        return world(MemoryKind.HOST);
    }

    /** Returns the group of all ranks. */
    public Communicator world(MemoryKind kind) {
        return group("world", IntStream.range(0, worldSize()).boxed().toList(), kind);
    }

    /** Returns this rank's group along an axis of the mapping, on host memory. */
    public Communicator group(Axis axis) {
        return group(axis, MemoryKind.HOST);
    }

    /** Returns this rank's group along an axis of the mapping. */
    public Communicator group(Axis axis, MemoryKind kind) {
        return group(axis.key(), mapping().group(axis, worldRank()), kind);
    }

    /** Returns the group of the processes that run one of this process's stages, on host memory. */
    public Communicator stageGroup(String stage) {
        return stageGroup(stage, MemoryKind.HOST);
    }

    /** Returns the group of the processes that run a stage together with this one; each replica has its own. */
    public Communicator stageGroup(String stage, MemoryKind kind) {
        StageGroup group = topology().group(stage, worldRank());
        return group("stage." + group.name(), group.members(), kind);
    }

    /** Returns a group on host memory, as {@link #group(String, List, MemoryKind)} does. */
    public Communicator group(String name, List<Integer> members) {
        return group(name, members, MemoryKind.HOST);
    }

    /**
     * Returns a group of any ranks. Two names give two independent communicators over the same ranks, which two threads
     * may use at once.
     *
     * @param members world ranks, this one among them, in the order of their ranks within the group; all members give
     *     the same list
     */
    public Communicator group(String name, List<Integer> members, MemoryKind kind) {
        world.checkOpen();
        GroupKey key = new GroupKey(name, List.copyOf(members), kind);
        Slot known = groups.get(key);
        Communicator open = known == null ? null : known.find();
        if (open != null) {
            return open;
        }
        checkMembers(name, key.members());
        Slot slot = groups.compute(key, (_, present) -> (present == null ? new Slot(key) : present).retain());
        try {
            return slot.communicator();
        } finally {
            slot.release();
        }
    }

    private void checkMembers(String name, List<Integer> members) {
        String subject = "the members of group '" + name + "', " + members + ", ";
        if (members.stream().anyMatch(member -> member < 0 || member >= worldSize())) {
            throw new IllegalArgumentException(subject + "must be world ranks from 0 to " + (worldSize() - 1));
        }
        if (Set.copyOf(members).size() != members.size()) {
            throw new IllegalArgumentException(subject + "name a rank twice");
        }
        if (!members.contains(worldRank())) {
            throw new IllegalArgumentException(subject + "do not include " + this + "; only members ask for a group");
        }
    }

    /** Allocates host memory, filled with zeros, that peers can read without a copy. No peer takes part. */
    public Buffer allocate(DataType type, long count) {
        return allocate(MemoryKind.HOST, type, count);
    }

    /** Allocates memory of any kind, filled with zeros. No peer takes part. */
    public Buffer allocate(MemoryKind kind, DataType type, long count) {
        return device(kind).allocate(type, count);
    }

    /** Creates a host stream. */
    public DeviceStream newStream() {
        return device(MemoryKind.HOST).newStream();
    }

    /**
     * Returns this rank's device for a kind of memory. It stays the rank's to close.
     *
     * @throws UnavailableException if nothing on the class path supplies that kind
     */
    public Device device(MemoryKind kind) {
        return world.device(kind);
    }

    /** Returns the streams of the plan's SM partitions as host streams, on a simulation of its GPU. */
    public Partitions partitions() {
        return partitions(MemoryKind.HOST);
    }

    /**
     * Returns the streams of the plan's SM partitions, making them at the first request. No peer takes part.
     *
     * @throws IllegalStateException if the plan has no partitions
     * @throws UnavailableException if the GPU cannot be partitioned so; the rest of the rank still works
     */
    public Partitions partitions(MemoryKind kind) {
        world.checkOpen();
        PartitionPlan divisions = plan().flatMap(Plan::partitions)
                .orElseThrow(() -> new IllegalStateException(
                        this + " has no SM partitions; join with a plan that has a pdmux section and a gpu"));
        return partitions.computeIfAbsent(
                kind, _ -> new Partitions(divisions, world.partitionedStreams(kind, divisions), device(kind)));
    }

    /**
     * Runs this rank's work, and then closes the rank. If the work throws, the rank is first {@linkplain #abort aborted}. A
     * {@code try} with the rank as its resource cannot do that, and to the peers a crash inside one looks like a clean end.
     */
    public <E extends Exception> void run(CheckedConsumer<Rank, E> work) throws E {
        try (this) {
            try {
                work.accept(this);
            } catch (Throwable e) {
                abort(e);
                throw e;
            }
        }
    }

    /**
     * Fails all of this rank's communicators because its own code has thrown. The peers' errors name this rank and show the
     * cause, and so do those of ranks that wait to form a group with it once it has closed. If the cause is another rank's
     * failure, that is what they are told.
     */
    public void abort(Throwable cause) {
        CommunicationException failure = cause instanceof CommunicationException known
                ? new CommunicationException(
                        known.reason(),
                        known.ranks(),
                        String.valueOf(known.getMessage()).lines().findFirst().orElse(""),
                        known)
                : new CommunicationException(
                        CommunicationException.Reason.ABORTED,
                        List.of(worldRank()),
                        "rank " + worldRank() + " failed: " + describe(cause),
                        cause);
        world.noteFailure(failure);
        formed().forEach(communicator -> communicator.dispatcher.fail(failure));
    }

    private static String describe(Throwable thrown) {
        return thrown
                + Stream.of(thrown.getStackTrace())
                        .limit(1)
                        .map(frame -> ", at " + frame)
                        .collect(Collectors.joining());
    }

    private List<Communicator> formed() {
        return groups.values().stream()
                .flatMap(slot -> Optional.ofNullable(slot.current.get()).stream())
                .toList();
    }

    /** Closes the rank's communicators, streams and buffers. It does not wait for other ranks to close. */
    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            world.refuseRequests();
            groups.values().forEach(Slot::close);
            world.close();
        }
    }

    @Override
    public String toString() {
        return "rank " + worldRank() + " of " + worldSize();
    }

    private record GroupKey(String name, List<Integer> members, MemoryKind kind) {}

    /**
     * The successive communicators of one group. Its lock makes a second request wait for the first. It
     * stays in {@link #groups} while a request or a communicator uses it, or while its attempts must be remembered.
     */
    private final class Slot {
        private final GroupKey key;
        private final AtomicReference<@Nullable Communicator> current = new AtomicReference<>();
        private final FormationAttempts attempts = new FormationAttempts();

        /** Changed only while {@link #groups} computes this slot's entry. */
        private int users;

        Slot(GroupKey key) {
            this.key = key;
        }

        Slot retain() {
            users++;
            return this;
        }

        void release() {
            groups.computeIfPresent(key, (_, _) -> --users == 0 && attempts.isBlank() ? null : this);
        }

        @Nullable
        Communicator find() {
            Communicator communicator = current.get();
            return communicator == null || communicator.dispatcher.isClosed() ? null : communicator;
        }

        synchronized Communicator communicator() {
            world.checkOpen();
            Communicator communicator = find();
            if (communicator == null) {
                GroupFormation formation = new GroupFormation(world, key.name(), key.members(), key.kind(), attempts);
                Membership membership = new GroupRequest(world, key.name(), key.members(), key.kind());
                FormedGroup formed = world.interceptors().form(membership, formation::form);
                Dispatcher dispatcher = new Dispatcher(formed, tracer());
                communicator = new Communicator(dispatcher, this::forget);
                groups.computeIfPresent(key, (_, _) -> retain());
                // A predecessor that is still being closed will no longer find itself here.
                if (current.getAndSet(communicator) != null) {
                    release();
                }
                CallWarmup.startFor(world, dispatcher);
            }
            return communicator;
        }

        private void forget(Communicator gone) {
            if (current.compareAndSet(gone, null)) {
                release();
            }
        }

        private @Nullable Tracer tracer() {
            CallListener target = listener;
            return target == null
                    ? null
                    : (operation, bytes, nanos) -> target.completed(key.name(), operation, bytes, nanos);
        }

        synchronized void close() {
            Communicator communicator = current.get();
            if (communicator != null) {
                communicator.close();
            }
        }
    }
}
