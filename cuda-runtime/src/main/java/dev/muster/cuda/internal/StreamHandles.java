package dev.muster.cuda.internal;

/** The {@code CUstream}s that are constants. Each stands for a stream of whichever context is current. */
public final class StreamHandles {
    /** {@code CU_STREAM_LEGACY}, which takes turns with the default streams of all threads. */
    static final long LEGACY = 1;

    /** {@code CU_STREAM_PER_THREAD}, which is another stream on each OS thread. */
    public static final long PER_THREAD = 2;

    private static final int INVALID_CONTEXT = 201;
    private static final int INVALID_HANDLE = 400;

    private StreamHandles() {}

    /** Returns whether a stream is one of these or the null stream, and so does not itself name a context. */
    public static boolean isDefault(long stream) {
        return stream >= 0 && stream <= PER_THREAD;
    }

    /** Returns whether the driver may have refused a call on a stream only because its context was not current. */
    public static boolean needsContext(int code) {
        return code == INVALID_CONTEXT || code == INVALID_HANDLE;
    }
}
