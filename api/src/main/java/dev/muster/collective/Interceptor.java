package dev.muster.collective;

import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;
import java.util.List;
import java.util.function.Supplier;

/**
 * Stands between a rank and whichever backends and devices it chooses, in order to watch or disturb them. It takes no
 * part in the choice, and peers need not have it. An interceptor is passed in when a rank joins, and never found on
 * the class path; of several, the later ones wrap the earlier.
 *
 * <p>Ranks and groups use an interceptor from several threads at once. The rank closes what a {@code wrap} returns, and
 * that closes what it wraps.
 */
public interface Interceptor extends MusterProvider {
    /** Forms a group by calling {@code formation} once, which waits for all members. */
    default <T> T form(Membership group, Supplier<T> formation) {
        return formation.get();
    }

    /** Returns what gets the calls of a group that has just been formed, in place of its backend. */
    default Collective wrap(Membership group, Capabilities capabilities, Collective backend) {
        return backend;
    }

    /** Returns what the rank uses in place of a device that has just been opened. */
    default Device wrap(RankContext rank, Device device) {
        return device;
    }

    /**
     * One rank's request for a group. The name, the members and the kind together tell the group from all others.
     * Muster implements it; it is immutable.
     */
    interface Membership {
        /** Returns the rank that asks. */
        RankContext owner();

        /** Returns the group's name. */
        String name();

        /** Returns the members' world ranks, in group order. */
        List<Integer> members();

        /** Returns the kind of memory that the group moves. */
        MemoryKind kind();
    }
}
