package dev.muster.internal.backend;

import dev.muster.provider.Settings;
import java.util.List;
import java.util.Optional;

/** What {@code core} needs to know of a provider in order to arrange a group in two levels, and to warm it up. */
public interface BackendTraits {
    /**
     * Returns a name for the memory that the backend shares, if it works through shared memory. Ranks with equal names
     * can probably open it together.
     */
    default Optional<String> hostId(Settings settings) {
        return Optional.empty();
    }

    /** Returns whether the backend's groups may span hosts, whose own members are then better served by shared memory. */
    default boolean crossesNetwork() {
        return false;
    }

    /** Returns whether the members of a group may be threads of one process. */
    default boolean servesThreads() {
        return false;
    }

    /** Returns the names of the backend's own algorithms, which a user may ask for like any other. */
    default List<String> algorithms() {
        return List.of();
    }
}
