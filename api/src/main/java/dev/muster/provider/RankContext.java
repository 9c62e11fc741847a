package dev.muster.provider;

import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** What a provider knows of the rank that it serves. Muster implements it; it is safe for concurrent use. */
public interface RankContext {
    /** Returns the rank's number in its world. */
    int worldRank();

    /** Returns the number of ranks in the world. */
    int worldSize();

    /** Returns the ordinal, among the visible GPUs, of the one that the plan or else the launcher gives this rank. */
    int gpuId();

    /** Returns the rank's settings. */
    Settings settings();

    /** Returns how long joining, forming a group or a call may take. */
    Duration timeout();

    /**
     * Returns the rank's providers of a service, highest priority first: those given when it joined, and those on the
     * class path that they do not hide. None has been probed.
     */
    default <P extends MusterProvider> List<P> providers(Class<P> service) {
        return List.of();
    }

    /**
     * Returns this rank's one instance of a class, made by {@code factory} at the first request. This is where a
     * backend keeps what its device and its groups share, in place of static state. The rank closes its groups first,
     * and then its devices and these instances, newest first: one that a device needs while closing is asked for when
     * the device opens.
     */
    <T extends AutoCloseable> T shared(Class<T> type, Supplier<T> factory);
}
