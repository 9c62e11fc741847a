package dev.muster.internal.join;

import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.internal.algorithm.AlgorithmSelector;
import dev.muster.internal.rendezvous.MemoryRendezvous;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.partition.PartitionPlan;
import dev.muster.partition.PartitionedStreams;
import dev.muster.partition.PartitionedStreamsProvider;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.rendezvous.Rendezvous;
import dev.muster.rendezvous.RendezvousProvider;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One rank's membership of a world: its place in the store, and the devices and other resources that it owns. */
public final class World implements RankContext, AutoCloseable {
    /** The name of the worlds in which the calls are warmed up. */
    public static final String WARMUP_NAME = "dev.muster.warmup";

    /** Whether a group that spans hosts may be arranged in two levels. By default it may. */
    public static final Setting<Boolean> TWO_LEVEL = Setting.ofBoolean("MUSTER_TWO_LEVEL");

    private final JoinRequest request;
    private final BackendRegistry backends;
    private final AlgorithmRegistry algorithms;
    private final Interceptors interceptors;
    private final Map<MemoryKind, Device> devices = new EnumMap<>(MemoryKind.class);
    private final Map<Class<?>, AutoCloseable> shared = new HashMap<>();
    private final Deque<AutoCloseable> owned = new ArrayDeque<>();
    private final Rendezvous store;
    private final JoinEpoch epoch;
    private final AtomicLong formations = new AtomicLong();
    private final Map<Integer, String> nonces = new ConcurrentHashMap<>();
    private final Set<String> rivalExchanges = ConcurrentHashMap.newKeySet();
    private final AtomicReference<@Nullable CommunicationException> failure = new AtomicReference<>();
    private volatile boolean closed;

    /** Joins, waiting for all ranks. */
    public World(JoinRequest request) {
        this.request = request;
        RendezvousWait wait = new RendezvousWait(request.timeout());
        backends = new BackendRegistry(request.providers(), request.backends(), request.settings());
        algorithms = new AlgorithmRegistry(providers(CollectiveAlgorithm.class), backends.all(), request.settings());
        interceptors = new Interceptors(request.providers());
        try {
            store = request.rendezvous() != null ? request.rendezvous() : own(openStore());
            epoch = new JoinHandshake(store, request.worldName(), request.identity(), request.plan(), wait).join();
        } catch (RuntimeException | Error e) {
            releaseAll();
            throw e;
        }
    }

    /** Returns the backends on the class path, for ranks that are threads to have in common. */
    public static List<MusterProvider> installedBackends() {
        return List.copyOf(ProviderLoader.of(CollectiveProvider.class, List.of()));
    }

    private Rendezvous openStore() {
        if (worldSize() == 1) {
            return new MemoryRendezvous();
        }
        List<RendezvousProvider> providers = providers(RendezvousProvider.class);
        return ProviderLoader.firstUsable(providers, settings(), "the " + worldSize() + " ranks have nowhere to meet")
                .open(this);
    }

    /** Returns the rank's device for a kind of memory, opening it at the first request. */
    public synchronized Device device(MemoryKind kind) {
        checkOpen();
        Device device = devices.get(kind);
        if (device == null) {
            List<DeviceProvider> providers = providers(DeviceProvider.class).stream()
                    .filter(provider -> provider.kind() == kind)
                    .toList();
            String problem = "no device supplies " + kind + " memory"
                    + (providers.isEmpty() ? "; put one on the class path" + BackendRegistry.hint(kind) : "");
            DeviceProvider provider = ProviderLoader.firstUsable(providers, settings(), problem);
            device = own(interceptors.wrap(this, provider.open(this)));
            devices.put(kind, device);
        }
        return device;
    }

    /** Opens the rank's GPU for partitioning. It is closed with the rank, before its device. */
    public synchronized PartitionedStreams partitionedStreams(MemoryKind kind, PartitionPlan plan) {
        Device device = device(kind);
        List<PartitionedStreamsProvider> providers = providers(PartitionedStreamsProvider.class).stream()
                .filter(provider -> provider.kind() == kind)
                .toList();
        String problem = "nothing supplies SM partitions for " + kind + " memory"
                + (providers.isEmpty() ? "; put a provider on the class path" + BackendRegistry.hint(kind) : "");
        return own(ProviderLoader.firstUsable(providers, settings(), problem).open(this, device, plan));
    }

    @Override
    public <P extends MusterProvider> List<P> providers(Class<P> service) {
        List<MusterProvider> given =
                new ArrayList<>(service == CollectiveAlgorithm.class ? AlgorithmSelector.builtIn() : List.of());
        given.addAll(request.providers());
        return ProviderLoader.of(service, given);
    }

    @Override
    public synchronized <T extends AutoCloseable> T shared(Class<T> type, Supplier<T> factory) {
        checkOpen();
        // Not computeIfAbsent: a factory may ask for another shared instance.
        AutoCloseable instance = shared.get(type);
        if (instance == null) {
            instance = own(factory.get());
            shared.put(type, instance);
        }
        return type.cast(instance);
    }

    private <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        return resource;
    }

    @Override
    public int worldRank() {
        return request.identity().rank();
    }

    @Override
    public int worldSize() {
        return request.identity().worldSize();
    }

    @Override
    public int gpuId() {
        return request.gpuId();
    }

    @Override
    public Settings settings() {
        return request.settings();
    }

    @Override
    public Duration timeout() {
        return request.timeout();
    }

    public Interceptors interceptors() {
        return interceptors;
    }

    BackendRegistry backends() {
        return backends;
    }

    AlgorithmRegistry algorithms() {
        return algorithms;
    }

    /** Returns whether this is one of the private worlds in which the calls are warmed up. */
    boolean isWarmup() {
        return request.worldName().equals(WARMUP_NAME);
    }

    /** Returns whether the calls are to be warmed up. Unless it is set, they are not where the ranks are threads. */
    public boolean wantsWarmup() {
        return settings().get(Setting.WARMUP).orElse(!(store instanceof MemoryRendezvous));
    }

    public CollectiveProvider backend(String name) {
        return backends.named(name);
    }

    Rendezvous store() {
        return store;
    }

    JoinEpoch epoch() {
        return epoch;
    }

    /** Returns whether a rank's process has ended, or the rank has closed, if the store can tell. */
    boolean isGone(Rendezvous view, int rank) {
        Optional<String> nonce = Optional.ofNullable(nonces.get(rank)).or(() -> epoch.nonce(view, rank));
        nonce.ifPresent(known -> nonces.put(rank, known));
        return nonce.filter(known -> view.isAbandoned(epoch.alive(known))).isPresent();
    }

    /** Returns the paths of the exchanges that this rank has heard fail without being in them; see {@link MemberOrderCheck}. */
    Set<String> rivalExchanges() {
        return rivalExchanges;
    }

    /** Returns a name that no rank of this epoch has been given before. */
    String uniqueName() {
        return worldRank() + "_" + formations.getAndIncrement();
    }

    public void checkOpen() {
        if (closed) {
            throw new IllegalStateException("rank " + worldRank() + " is closed");
        }
    }

    /** Keeps the first reason why this rank cannot go on, for {@link #close} to announce. */
    public void noteFailure(CommunicationException cause) {
        failure.compareAndSet(null, cause);
    }

    /** Refuses all further requests, and ends those that wait for a group. */
    public void refuseRequests() {
        closed = true;
    }

    /** Tells ranks that wait for this one in a group that it will not come, and closes what it owns. */
    @Override
    public synchronized void close() {
        refuseRequests();
        owned.push(this::announceLeaving);
        releaseAll();
    }

    private void announceLeaving() {
        try {
            CommunicationException cause = failure.get();
            store.put(
                    epoch.left(worldRank()),
                    cause == null ? new byte[0] : StoreEncoding.lines(StoreEncoding.encode(cause)));
        } catch (CommunicationException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "The store has gone, so nobody waits there", e);
        }
    }

    private void releaseAll() {
        while (!owned.isEmpty()) {
            try {
                owned.pop().close();
            } catch (Exception e) {
                System.getLogger("dev.muster").log(Level.WARNING, "Rank " + worldRank() + " did not close cleanly", e);
            }
        }
    }
}
