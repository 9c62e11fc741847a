package dev.muster.cuda.internal;

import java.lang.foreign.MemorySegment;

/** The driver's functions for streams and events. None of them waits. */
public interface StreamDriver {
    /** Creates a stream that does not take turns with the default one. */
    long newStream();

    /** Gives up a stream, whose work still runs. Only a context that has failed refuses, and that shows elsewhere. */
    void destroyStream(long stream);

    boolean isIdle(long stream);

    /** Also true of the default stream while a stream that takes turns with it is capturing. */
    boolean isCapturing(long stream);

    long newEvent();

    void destroyEvent(long event);

    boolean isComplete(long event);

    void record(long stream, long event);

    void waitFor(long stream, long event);

    /** Enqueues Java code for a single run. It must neither throw nor call the driver. */
    void run(long stream, Runnable task);

    void zero(long stream, long address, long bytes);

    void copy(long stream, long source, long destination, long bytes);

    void upload(long stream, MemorySegment pinned, long destination);

    void download(long stream, long source, MemorySegment pinned);
}
