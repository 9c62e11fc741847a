package dev.muster.cli.internal.launch;

import static java.util.stream.Collectors.joining;

import dev.muster.collective.CollectiveProvider;
import java.util.Comparator;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** The backends on the class path. */
public final class InstalledBackends {
    private InstalledBackends() {}

    /** Returns them all, best first. */
    public static List<CollectiveProvider> all() {
        try {
            return ServiceLoader.load(CollectiveProvider.class).stream()
                    .map(ServiceLoader.Provider::get)
                    .sorted(Comparator.comparingInt(CollectiveProvider::priority)
                            .reversed())
                    .toList();
        } catch (ServiceConfigurationError | LinkageError e) {
            throw Failure.badInput("a backend cannot be loaded (" + e
                    + (e.getCause() == null ? "" : ", from " + e.getCause()) + "); put all that it needs on the "
                    + ClassPathOption.FLAG);
        }
    }

    /** Returns the one that the user named. */
    public static CollectiveProvider named(String name) {
        List<CollectiveProvider> all = all();
        return all.stream()
                .filter(provider -> provider.name().equals(name))
                .findFirst()
                .orElseThrow(() -> Failure.badInput("there is no backend '" + name + "'; the class path has "
                        + all.stream().map(CollectiveProvider::name).collect(joining(", ")) + ", and "
                        + ClassPathOption.FLAG + " adds more"));
    }
}
