package dev.muster.memory;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;

/**
 * Opens {@link Device}s. Providers of the same kind accept each other's buffers, streams and events. Safe for
 * concurrent use.
 */
public interface DeviceProvider extends MusterProvider {
    /** Returns the kind of memory that the devices allocate. */
    MemoryKind kind();

    /** Opens the device of one rank, which closes it. */
    Device open(RankContext rank);
}
