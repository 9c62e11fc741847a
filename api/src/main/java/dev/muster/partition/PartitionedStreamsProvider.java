package dev.muster.partition;

import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;

/**
 * Opens {@link PartitionedStreams}. Its probe fails where the driver cannot partition, and that affects nothing else.
 * Safe for concurrent use.
 */
public interface PartitionedStreamsProvider extends MusterProvider {
    /** Returns the kind of memory that the streams work on. */
    MemoryKind kind();

    /**
     * Opens the GPU of one rank, which closes the result.
     *
     * @param device the rank's device of this provider's kind, which may be another provider's
     * @param plan what will be asked for, and of which GPU
     */
    PartitionedStreams open(RankContext rank, Device device, PartitionPlan plan);
}
