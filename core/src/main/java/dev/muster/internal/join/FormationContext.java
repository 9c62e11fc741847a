package dev.muster.internal.join;

import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.internal.backend.SharedCallLog;
import dev.muster.internal.call.CallLog;
import dev.muster.internal.call.GroupInfo;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.RankContext;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.function.IntFunction;

/** The {@link GroupContext} that a backend is given. */
final class FormationContext implements GroupContext, SharedCallLog {
    private final World world;
    private final GroupInfo group;
    private final StoreExchange exchange;
    private final CallLog log;
    private volatile boolean formed;
    private long laterShares;

    FormationContext(World world, GroupInfo group, StoreExchange exchange) {
        this.world = world;
        this.group = group;
        this.exchange = exchange;
        log = new CallLog(group.rank());
    }

    CallLog log() {
        return log;
    }

    /** Notes that the group has formed, and so that its exchange has ended. */
    void markFormed() {
        formed = true;
    }

    @Override
    public String name() {
        return group.name();
    }

    @Override
    public List<Integer> members() {
        return group.members();
    }

    @Override
    public int rank() {
        return group.rank();
    }

    @Override
    public RankContext owner() {
        return world;
    }

    @Override
    public Device device() {
        return group.device();
    }

    @Override
    public Duration timeout() {
        return group.timeout();
    }

    @Override
    public Duration timeLeft() {
        return formed ? timeout() : exchange.timeLeft();
    }

    /** Once the group has formed, each call is an exchange of its own, with its own deadline, and leaves no keys. */
    @Override
    public List<byte[]> share(byte[] value) {
        if (!formed) {
            return exchange.share(value);
        }
        StoreExchange later = new StoreExchange(
                world, group.id() + "_" + laterShares++, members(), "share in group '" + name() + "'");
        List<byte[]> values = later.share(value);
        var _ = later.conclude(() -> true);
        return values;
    }

    @Override
    public Collective open(String backend) {
        CollectiveProvider provider = world.backends().named(backend);
        MemoryKind kind = device().kind();
        if (provider.kind() != kind) {
            throw new UnavailableException("'" + backend + "' moves " + provider.kind() + " memory, not " + kind);
        }
        ProviderLoader.checkUsable(provider, world.settings());
        return provider.open(this);
    }

    @Override
    public void shareLogs(IntFunction<MemorySegment> logOfMember) {
        log.share(logOfMember);
    }

    @Override
    public void unshareLogs() {
        log.unshare();
    }
}
