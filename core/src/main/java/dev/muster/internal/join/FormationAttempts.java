package dev.muster.internal.join;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One member's count of its attempts to form a group, by which the members' attempts find each other in the store. A
 * success that removes the keys of all attempts so far starts the count again, so that nothing need be kept of a group
 * that has closed. Not safe for concurrent use.
 */
public final class FormationAttempts {
    private final List<StoreExchange> exchanges = new ArrayList<>();
    private int count;
    private boolean keysStay;
    private @Nullable FormationAttempts ofSideChannel;

    /** Returns whether this is as good as a new instance. */
    public boolean isBlank() {
        return count == 0 && (ofSideChannel == null || ofSideChannel.isBlank());
    }

    /** Returns the number of a new attempt. */
    int next() {
        return count++;
    }

    /** Notes an exchange whose keys the next success removes, unless it is that success and removes its own. */
    void add(StoreExchange exchange) {
        exchanges.add(exchange);
    }

    /** Removes the keys of the exchanges before one that all members have reached, and returns whether all are gone. */
    boolean removeKeysBefore(StoreExchange current) {
        boolean gone = !keysStay;
        for (StoreExchange exchange : exchanges.subList(0, exchanges.indexOf(current))) {
            gone &= current.removeKeysOf(exchange);
        }
        return gone;
    }

    void succeeded(boolean keysAreGone) {
        exchanges.clear();
        keysStay = !keysAreGone;
        if (keysAreGone) {
            count = 0;
        }
    }

    /** Returns the attempts of the group on host memory through which this group's calls are checked. */
    FormationAttempts ofSideChannel() {
        if (ofSideChannel == null) {
            ofSideChannel = new FormationAttempts();
        }
        return ofSideChannel;
    }
}
