package dev.muster.internal.join;

import dev.muster.collective.CollectiveProvider;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The backends that one rank has, and those that it was asked by name to use. */
final class BackendRegistry {
    private static final Setting<String> REQUESTED = Setting.ofString("MUSTER_BACKEND");
    private static final String SHADING =
            "a shaded jar must merge META-INF/services, as Maven's ServicesResourceTransformer does";

    private final List<CollectiveProvider> providers;
    private final Map<MemoryKind, CollectiveProvider> requested = new EnumMap<>(MemoryKind.class);

    private final Settings settings;
    private @Nullable String hostId;

    BackendRegistry(List<MusterProvider> given, List<String> names, Settings settings) {
        this.settings = settings;
        providers = ProviderLoader.of(CollectiveProvider.class, given);
        List<String> wanted = names.isEmpty() ? fromEnvironment(settings) : names;
        wanted.stream().map(this::named).forEach(provider -> requested.put(provider.kind(), provider));
    }

    List<CollectiveProvider> all() {
        return providers;
    }

    /** Returns the id of the memory that this rank can share with the others on its host, or else an empty text. */
    synchronized String hostId() {
        if (hostId == null) {
            hostId = providers.stream()
                    .flatMap(provider -> hostIdOf(provider).stream())
                    .findFirst()
                    .orElse("");
        }
        return hostId;
    }

    /** Returns the backend that gave the {@link #hostId}. */
    CollectiveProvider sharedMemoryBackend() {
        return providers.stream()
                .filter(provider -> hostIdOf(provider).isPresent())
                .findFirst()
                .orElseThrow();
    }

    private Optional<String> hostIdOf(CollectiveProvider provider) {
        return provider instanceof BackendTraits traits ? traits.hostId(settings) : Optional.empty();
    }

    private static List<String> fromEnvironment(Settings settings) {
        return settings.get(REQUESTED).stream()
                .flatMap(names -> Arrays.stream(names.split(",")))
                .map(String::strip)
                .toList();
    }

    CollectiveProvider named(String name) {
        return providers.stream()
                .filter(provider -> provider.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new UnavailableException("there is no backend '" + name
                        + "' on the class path; it has "
                        + providers.stream().map(MusterProvider::name).toList() + " (" + SHADING + ")"));
    }

    Optional<String> requested(MemoryKind kind) {
        return Optional.ofNullable(requested.get(kind)).map(MusterProvider::name);
    }

    /** Returns what a group may try, best first: only the requested backend if there is one. */
    List<CollectiveProvider> candidates(MemoryKind kind) {
        CollectiveProvider only = requested.get(kind);
        return only != null
                ? List.of(only)
                : providers.stream()
                        .filter(provider -> provider.kind() == kind && !provider.isChosenOnlyByName())
                        .toList();
    }

    /** Returns where to read on, for a message that says that nothing serves a kind of memory. */
    static String hint(MemoryKind kind) {
        return " (a dev.muster:muster-backend-* artifact for " + kind + " memory; " + SHADING + ")";
    }
}
