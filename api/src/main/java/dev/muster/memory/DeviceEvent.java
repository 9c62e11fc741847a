package dev.muster.memory;

import dev.muster.provider.MusterException;

/** A point in the work of a {@link DeviceStream}. Whoever recorded it closes it. Safe for concurrent use. */
public interface DeviceEvent extends AutoCloseable {
    /** Returns the kind of memory of the stream that recorded the event. */
    MemoryKind kind();

    /** Returns the native handle, such as a {@code CUevent}; for a host event, that of its stream. */
    long handle();

    /** Returns, without waiting, whether the stream has passed this point. */
    boolean isComplete();

    /**
     * Waits until the stream has passed this point.
     *
     * @throws MusterException if the thread is interrupted, which leaves its flag set
     */
    void synchronize();

    /** Gives up the event. Streams that wait for it already are not disturbed. */
    @Override
    void close();
}
