package dev.muster.context;

import java.lang.System.Logger.Level;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One rank's record of context parallelism, which is closed with the rank. Safe for concurrent use. */
final class ContextRegistry implements AutoCloseable {
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private final Set<ContextParallel> open = ConcurrentHashMap.newKeySet();

    void warnOnce(String variable, String warning) {
        if (warned.add(variable)) {
            System.getLogger("dev.muster").log(Level.WARNING, warning);
        }
    }

    ContextParallel adopt(ContextParallel end) {
        open.add(end);
        return end;
    }

    void forget(ContextParallel end) {
        open.remove(end);
    }

    @Override
    public void close() {
        open.forEach(ContextParallel::close);
    }
}
