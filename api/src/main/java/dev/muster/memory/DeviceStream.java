package dev.muster.memory;

import dev.muster.provider.MusterException;

/**
 * A queue of work that runs in order, and apart from the thread that fills it: on the host too, so that a missing
 * synchronisation shows without a GPU. Safe for concurrent use.
 *
 * <p>Work that fails does not stop the work behind it. The first failure is kept until {@link #synchronize} throws it.
 * Until then collectives fail rather than send what may be wrong: on the host those that the stream reaches, and on a
 * device those that are enqueued once the failure is known. On the host, a stream that waits for an event
 * takes over the failure that the event's stream kept at that point.
 */
public interface DeviceStream extends LocalOperations, AutoCloseable {
    /** Returns the kind of memory that the stream works on. */
    MemoryKind kind();

    /** Returns the native handle, such as a {@code CUstream}; for a host stream, a number that identifies it. */
    long handle();

    /** Returns whether what is enqueued now goes into a graph, to run when the engine launches that. */
    default boolean isCapturing() {
        return false;
    }

    /**
     * Enqueues Java code. On a host stream this is how an engine's own computation takes its turn; on a device stream
     * the code must not use the device.
     */
    void enqueue(Runnable task);

    /** Returns an event that completes once all that is enqueued so far has run. */
    DeviceEvent record();

    /** Holds back what is enqueued from now on until an event of the same kind of memory has completed. */
    void waitFor(DeviceEvent event);

    /** Returns, without waiting, whether all that was enqueued has run. */
    boolean isIdle();

    /** Throws, without waiting, the failure that the stream keeps, if it keeps one. */
    void check();

    /**
     * Waits for all that is enqueued so far, then throws and forgets the failure that the stream keeps. It has no
     * deadline; to wait for collectives, synchronise their communicator, which has.
     *
     * @throws MusterException if the thread is interrupted, which leaves its flag set
     */
    void synchronize();

    /** Refuses new work. What is enqueued still runs, and this does not wait for it. */
    @Override
    void close();
}
