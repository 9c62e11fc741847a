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
public final class Fate implements AutoCloseable {
    private final int rank;
    private final AtomicLong calls = new AtomicLong();
    private final List<Collective> groups = new CopyOnWriteArrayList<>();
    private volatile Mishap.@Nullable Death death;
    private @Nullable Object master;

    private Fate(int rank) {
        this.rank = rank;
    }

    public static Fate of(RankContext rank) {
        return rank.shared(Fate.class, () -> new Fate(rank.worldRank()));
    }

    /** Refuses a second set of faults, which would count each call again. */
    public synchronized void entrustTo(Object faults) {
        if (master != null && !master.equals(faults)) {
            throw new IllegalArgumentException("rank " + rank + " was given two Faults; put all faults in one");
        }
        master = faults;
    }

    Mishap.Place nextCall() {
        return new Mishap.Place(rank, calls.incrementAndGet());
    }

    void add(Collective group) {
        groups.add(group);
    }

    void remove(Collective group) {
        groups.remove(group);
    }

    /** A process takes all of its groups with it, so all are told. */
    void kill(Mishap.Death how) {
        death = how;
        CommunicationException news = new CommunicationException(
                Reason.PEER_DIED,
                List.of(rank),
                String.valueOf(how.unwinding().get().getMessage()));
        groups.forEach(group -> group.abort(news));
    }

    public boolean isKilled() {
        return death != null;
    }

    public void checkAlive() {
        Mishap.Death how = death;
        if (how != null) {
            throw how.unwinding().get();
        }
    }

    @Override
    public void close() {}
}
