package dev.muster.testkit.internal.fault;

import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.RankContext;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What one rank's groups share: how many calls it has made, and whether it has been killed. */
public final class RankFaultState implements AutoCloseable {
    private final int rank;
    private final AtomicLong calls = new AtomicLong();
    private final List<Collective> groups = new CopyOnWriteArrayList<>();
    private volatile InjectedFault.@Nullable Death death;
    private @Nullable Object owner;

    private RankFaultState(int rank) {
        this.rank = rank;
    }

    public static RankFaultState of(RankContext rank) {
        return rank.shared(RankFaultState.class, () -> new RankFaultState(rank.worldRank()));
    }

    /** Refuses a second set of faults, which would count each call again. */
    public synchronized void claim(Object faults) {
        if (owner != null && !owner.equals(faults)) {
            throw new IllegalArgumentException("rank " + rank + " was given two Faults; put all faults in one");
        }
        owner = faults;
    }

    InjectedFault.CallId nextCall() {
        return new InjectedFault.CallId(rank, calls.incrementAndGet());
    }

    void add(Collective group) {
        groups.add(group);
    }

    void remove(Collective group) {
        groups.remove(group);
    }

    /** A process takes all of its groups with it, so all are told. */
    void kill(InjectedFault.Death how) {
        death = how;
        CommunicationException failure = new CommunicationException(
                Reason.PEER_DIED,
                List.of(rank),
                String.valueOf(how.error().get().getMessage()));
        groups.forEach(group -> group.abort(failure));
    }

    public boolean isKilled() {
        return death != null;
    }

    public void checkAlive() {
        InjectedFault.Death how = death;
        if (how != null) {
            throw how.error().get();
        }
    }

    @Override
    public void close() {}
}
