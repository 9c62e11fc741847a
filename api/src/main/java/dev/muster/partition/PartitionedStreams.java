package dev.muster.partition;

import dev.muster.provider.UnavailableException;

/**
 * Turns divisions of one rank's GPU into streams. Muster keeps the current division and orders work across a switch, so
 * an implementation only splits. One thread at a time uses it.
 */
public interface PartitionedStreams extends AutoCloseable {
    /** Returns the number of SMs that the GPU really has. */
    int smCount();

    /**
     * Makes two streams that share no SM, from a single split of the GPU. Those of separate calls may share SMs. The
     * streams are ordinary ones of the provider's kind of memory, and the counts are read back from the driver.
     *
     * @throws UnavailableException if the GPU cannot give both sides SMs in about these numbers
     */
    DivisionStreams split(int prefillSms, int decodeSms);

    /** Closes the streams, and gives up their SMs once the work on them has run. The rank's device is still open. */
    @Override
    void close();
}
