package dev.muster.internal.join;

import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.CollectiveProvider;
import dev.muster.internal.algorithm.AlgorithmSelector;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.provider.Availability;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The algorithms that one rank has, and those that it was asked by name to use. */
final class AlgorithmRegistry {
    private final Map<String, CollectiveAlgorithm> byName = new LinkedHashMap<>();
    private final List<String> requested;

    /** Refuses a name that is neither that of a usable algorithm nor that of one inside a backend. */
    AlgorithmRegistry(List<CollectiveAlgorithm> installed, List<CollectiveProvider> backends, Settings settings) {
        requested = GroupOffer.names(settings.get(CollectiveAlgorithm.REQUESTED).orElse(""));
        for (CollectiveAlgorithm algorithm : installed) {
            boolean named = requested.contains(algorithm.name());
            if (!named && !isAutomatic(algorithm)) {
                continue;
            }
            Availability availability = ProviderLoader.probe(algorithm, settings);
            if (availability.isAvailable()) {
                byName.put(algorithm.name(), algorithm);
            } else if (named) {
                throw new UnavailableException("the algorithm '" + algorithm.name() + "' is " + availability);
            }
        }

        List<String> known =
                new ArrayList<>(installed.stream().map(MusterProvider::name).toList());
        for (CollectiveProvider backend : backends) {
            if (backend instanceof BackendTraits traits) {
                known.addAll(traits.algorithms());
            }
        }
        for (String name : requested) {
            if (!known.contains(name)) {
                throw new IllegalArgumentException(
                        "there is no algorithm '" + name + "'; the class path has " + String.join(", ", known));
            }
        }
    }

    private static boolean isAutomatic(CollectiveAlgorithm algorithm) {
        return !algorithm.isChosenOnlyByName() && algorithm.keepsRankOrder();
    }

    List<String> requested() {
        return requested;
    }

    /** Returns the names of the algorithms that the selector may choose by itself. */
    List<String> automatic() {
        return byName.values().stream()
                .filter(AlgorithmRegistry::isAutomatic)
                .map(MusterProvider::name)
                .toList();
    }

    /** Returns the selector of a group, given the automatic algorithms that all its members have. */
    AlgorithmSelector selector(List<String> common) {
        return new AlgorithmSelector(find(requested), find(common));
    }

    private List<CollectiveAlgorithm> find(List<String> names) {
        return names.stream()
                .flatMap(name -> Stream.ofNullable(byName.get(name)))
                .toList();
    }
}
