package dev.muster.collective;

import dev.muster.memory.MemoryKind;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.UnavailableException;

/** A backend: opens {@link Collective}s for groups on one kind of memory. Safe for concurrent use. */
public interface CollectiveProvider extends MusterProvider {
    /** Returns the kind of memory that the backend moves. */
    MemoryKind kind();

    /** Returns what the backend can do and what it promises. Muster refuses calls outside of it. */
    Capabilities capabilities();

    /** Returns whether the backend is passed over unless it is asked for by name, as one that wraps another is. */
    default boolean isChosenOnlyByName() {
        return false;
    }

    /**
     * Opens this member's end of a group. All members do so at the same time, and if one throws, all get its cause.
     * Muster closes the result.
     *
     * @throws UnavailableException if the backend turns out not to suit this group; unless it was asked for by name,
     *     all members then try the next
     */
    Collective open(GroupContext group);
}
