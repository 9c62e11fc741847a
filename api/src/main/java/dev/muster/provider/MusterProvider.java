package dev.muster.provider;

/**
 * An implementation of one of Muster's service interfaces, found by {@link java.util.ServiceLoader} or passed in.
 *
 * <p>Providers are safe for concurrent use, and constructing one does no work. A provider is never closed: what it
 * opens holds the resources.
 */
public interface MusterProvider {
    /** Returns the name by which users ask for this provider, such as {@code cpu}. */
    String name();

    /** Returns the provider's standing when none is named: the usable one with the highest priority is taken. */
    default int priority() {
        return 0;
    }

    /**
     * Finds out whether the provider can work in this process. It neither throws nor prints, and it is the first
     * method that may load a native library.
     */
    default Availability probe(Settings settings) {
        return Availability.available();
    }
}
