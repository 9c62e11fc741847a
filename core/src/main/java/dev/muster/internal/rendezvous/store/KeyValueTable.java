package dev.muster.internal.rendezvous.store;

import java.lang.System.Logger.Level;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A server's keys and values, and who waits for which. Confined to the server's thread. */
final class KeyValueTable {
    private static final long MOST_BYTES = 256 << 20;

    /** About what the map spends on an entry. */
    private static final int ENTRY_BYTES = 128;

    private final NavigableMap<String, byte[]> values = new TreeMap<>();
    private final Map<String, Set<Runnable>> watchers = new HashMap<>();
    private long bytes;

    byte @Nullable [] get(String key) {
        return values.get(key);
    }

    void set(String key, byte[] value) throws ProtocolException {
        long after = bytes - weight(key, values.get(key)) + weight(key, value);
        if (after > MOST_BYTES) {
            // The client sees only that its connection ends.
            System.getLogger("dev.muster")
                    .log(Level.WARNING, "Rank 0's store is full at " + (MOST_BYTES >> 20) + " MiB, and drops a client");
            throw new ProtocolException("the store is full");
        }
        bytes = after;
        values.put(key, value);
        Set<Runnable> waiting = watchers.remove(key);
        if (waiting != null) {
            waiting.forEach(Runnable::run);
        }
    }

    boolean delete(String key) {
        byte[] value = values.remove(key);
        bytes -= weight(key, value);
        return value != null;
    }

    void discard(String prefix) {
        List.copyOf(values.subMap(prefix, prefix + Character.MAX_VALUE).keySet())
                .forEach(this::delete);
    }

    /** Runs the watcher once, when the key is next set. */
    void watch(String key, Runnable watcher) {
        watchers.computeIfAbsent(key, _ -> new HashSet<>()).add(watcher);
    }

    void unwatch(String key, Runnable watcher) {
        watchers.computeIfPresent(key, (_, waiting) -> waiting.remove(watcher) && waiting.isEmpty() ? null : waiting);
    }

    private static long weight(String key, byte @Nullable [] value) {
        return value == null ? 0 : (long) ENTRY_BYTES + key.length() + value.length;
    }
}
