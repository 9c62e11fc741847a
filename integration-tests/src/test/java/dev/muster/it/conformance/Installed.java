package dev.muster.it.conformance;

import dev.muster.provider.MusterProvider;
import java.util.ServiceLoader;

/** Finds providers on the class path, as an engine would. */
final class Installed {
    private Installed() {}

    static <P extends MusterProvider> P cpu(Class<P> service) {
        return ServiceLoader.load(service).stream()
                .map(ServiceLoader.Provider::get)
                .filter(provider -> provider.name().equals("cpu"))
                .findFirst()
                .orElseThrow();
    }
}
