package dev.muster;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.Settings;
import java.util.Comparator;
import java.util.Map;
import java.util.ServiceLoader;

/** Chooses among the planners on the class path. */
final class Planners {
    private Planners() {}

    /**
     * Returns the usable planner of highest priority. Another has to outrank Muster's own, and a tie among others goes
     * by name, so that ranks agree whatever the order of their class paths. Planners are pure, so they see no
     * environment.
     */
    static <P extends MusterProvider> P find(Class<P> service, P standard) {
        Settings none = Settings.of(Map.of());
        return ServiceLoader.load(service).stream()
                .map(ServiceLoader.Provider::get)
                .filter(planner -> planner.priority() > standard.priority())
                .filter(planner -> planner.probe(none).isAvailable())
                .max(Comparator.<P>comparingInt(MusterProvider::priority).thenComparing(MusterProvider::name))
                .orElse(standard);
    }
}
