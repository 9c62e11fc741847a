package dev.muster.internal.join;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.ForwardingCollective;
import dev.muster.internal.call.GroupInfo;
import dev.muster.provider.UnavailableException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The lower level of a group that spans hosts: a backend in shared memory among the members of each host.
 *
 * @param hosts see {@link CallShape#hosts}
 * @param backend this member's end of it, unless the group is flat or the member is alone on its host
 */
record HostLevel(List<List<Integer>> hosts, @Nullable Collective backend) {
    static final HostLevel NONE = new HostLevel(List.of(), null);

    /**
     * Returns this rank's id of its host, which is empty if it cannot or will not take part in a lower level. In a warm-up,
     * each two ranks act as a host.
     */
    static String hostId(World world) {
        String id = world.settings().get(World.TWO_LEVEL).orElse(true)
                ? world.backends().hostId()
                : "";
        return world.isWarmup() && !id.isEmpty() ? id + "/" + world.worldRank() / 2 : id;
    }

    /**
     * Opens the lower level, on all members or on none. There is none if the members are all on one host, or all on
     * different ones.
     */
    static HostLevel open(World world, GroupInfo group, List<String> hostIds, StoreExchange exchange) {
        Map<String, List<Integer>> byId = new LinkedHashMap<>();
        for (int member = 0; member < hostIds.size(); member++) {
            byId.computeIfAbsent(hostIds.get(member), _ -> new ArrayList<>()).add(member);
        }
        if (byId.containsKey("") || byId.size() == 1 || byId.size() == group.size()) {
            return NONE;
        }
        List<List<Integer>> hosts = byId.values().stream().map(List::copyOf).toList();
        List<Integer> own = Objects.requireNonNull(byId.get(hostIds.get(group.rank())));

        Collective backend = own.size() == 1 ? null : openOn(own, world, group, exchange);
        boolean kept = false;
        try {
            byte[] succeeded = new byte[own.size() == 1 || backend != null ? 1 : 0];
            kept = exchange.share(succeeded).stream().allMatch(answer -> answer.length > 0);
            return kept ? new HostLevel(hosts, backend) : NONE;
        } finally {
            if (!kept && backend != null) {
                backend.close();
            }
        }
    }

    /** Returns null if the members of the host turn out not to share memory. */
    private static @Nullable Collective openOn(List<Integer> host, World world, GroupInfo group, StoreExchange outer) {
        CollectiveProvider provider = world.backends().sharedMemoryBackend();
        List<Integer> members = host.stream().map(group.members()::get).toList();
        String id = group.id() + "_host" + host.getFirst();
        StoreExchange exchange = outer.followedBy(id, members);
        var context = new FormationContext(
                world,
                new GroupInfo(
                        group.name(),
                        id,
                        members,
                        host.indexOf(group.rank()),
                        provider.name(),
                        provider.capabilities(),
                        group.device(),
                        group.timeout(),
                        false),
                exchange);
        try {
            return exchange.together(() -> {
                Collective backend = provider.open(context);
                try {
                    var _ = exchange.conclude(() -> true);
                } catch (RuntimeException | Error e) {
                    backend.close();
                    throw e;
                }
                context.markFormed();
                return backend;
            });
        } catch (UnavailableException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Group {0} stays flat: {1}", group.name(), e.getMessage());
            return null;
        }
    }

    /**
     * Returns a backend that aborts and closes both levels. A member waits in one level at a time and does not watch the
     * other. That is enough, because one that fails aborts both, and so its cause reaches every peer wherever it waits.
     */
    Collective around(Collective network) {
        Collective onHost = backend;
        if (onHost == null) {
            return network;
        }
        return new ForwardingCollective(network) {
            @Override
            public void start(Call call, Batch batch) {
                network.start(call, batch);
            }

            @Override
            public void abort(CommunicationException cause) {
                try {
                    onHost.abort(cause);
                } finally {
                    super.abort(cause);
                }
            }

            @Override
            public void close() {
                try (onHost) {
                    super.close();
                }
            }
        };
    }
}
