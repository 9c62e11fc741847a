package dev.muster.internal.join;

import static java.util.stream.Collectors.joining;

import dev.muster.provider.Availability;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** Finds providers and asks whether they work. */
public final class ProviderLoader {
    /** A broken entry is skipped, but a loader that only ever throws must not keep the search going for ever. */
    private static final int MOST_BROKEN_ENTRIES = 100;

    private ProviderLoader() {}

    /** Returns the providers of a service, best first. One that was passed in hides a found one of its name. */
    static <P extends MusterProvider> List<P> of(Class<P> service, List<MusterProvider> given) {
        Map<String, P> byName = new LinkedHashMap<>();
        given.stream().filter(service::isInstance).map(service::cast).forEach(p -> byName.put(p.name(), p));
        Iterator<P> found = ServiceLoader.load(service).iterator();
        for (int broken = 0; broken < MOST_BROKEN_ENTRIES; broken++) {
            try {
                found.forEachRemaining(p -> byName.putIfAbsent(p.name(), p));
                break;
            } catch (ServiceConfigurationError | LinkageError e) {
                System.getLogger("dev.muster").log(Level.WARNING, "Skipping a provider that cannot be loaded: " + e);
            }
        }
        return byName.values().stream()
                .sorted(Comparator.<P>comparingInt(MusterProvider::priority).reversed())
                .toList();
    }

    /** Probes a provider, which may not have kept its promise never to throw. */
    public static Availability probe(MusterProvider provider, Settings settings) {
        try {
            return provider.probe(settings);
        } catch (RuntimeException | LinkageError e) {
            return Availability.unavailable("probing it failed with " + e, "check its installation");
        }
    }

    /** Throws, with the reason, unless a provider is available. */
    static void checkUsable(MusterProvider provider, Settings settings) {
        Availability availability = probe(provider, settings);
        if (!availability.isAvailable()) {
            throw new UnavailableException(availability.detail());
        }
    }

    /** Returns the first usable candidate, without probing those behind it. */
    static <P extends MusterProvider> P firstUsable(List<P> candidates, Settings settings, String problem) {
        List<String> reasons = new ArrayList<>();
        for (P candidate : candidates) {
            Availability availability = probe(candidate, settings);
            if (availability.isAvailable()) {
                return candidate;
            }
            reasons.add(candidate.name() + ": " + availability.detail());
        }
        throw unavailable(problem, reasons);
    }

    static UnavailableException unavailable(String problem, List<String> reasons) {
        return new UnavailableException(
                problem + reasons.stream().map(reason -> "\n  " + reason).collect(joining()));
    }
}
