package dev.muster.memory;

import dev.muster.provider.MusterException;

/**
 * One rank's source of buffers and streams of one kind of memory. Everything here is local: no peer takes part. A
 * device is safe for concurrent use, from any kind of thread.
 */
public interface Device extends LocalOperations, AutoCloseable {
    /** Returns the kind of memory that this device allocates. */
    MemoryKind kind();

    /**
     * Allocates a buffer of zeros. When it is closed, the device keeps its memory for as long as work on a stream, or a
     * peer, may still use it.
     *
     * @throws MusterException if it does not fit, with the bytes needed and free
     */
    Buffer allocate(DataType type, long count);

    /** Creates a stream that runs beside all others. The caller may close it, and else the device does. */
    DeviceStream newStream();

    /**
     * Wraps a stream that the engine made and keeps, such as a {@code CUstream}. Closing the wrapper leaves it alone,
     * and comes before the engine destroys it.
     *
     * @throws IllegalArgumentException if this kind of memory has no native streams
     */
    DeviceStream wrapStream(long handle);

    /** Closes every buffer and stream that the device made. The rank that opened the device calls this. */
    @Override
    void close();
}
