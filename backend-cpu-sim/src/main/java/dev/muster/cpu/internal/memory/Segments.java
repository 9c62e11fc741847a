package dev.muster.cpu.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/**
 * Tells the JIT the class of a native segment. Every access to a segment makes virtual calls inside the JDK, whose type
 * profiles the whole JVM shares. Once a program has used three kinds of segment those calls are no longer inlined, unless
 * a cast shows the class. {@code SegmentCastBenchmark} measured flags and short copies 4 times as fast with the
 * cast, and loops over a segment 14 to 30 times (Zen 3, JDK 25).
 */
public final class Segments {
    /** Mapped segments are of a subclass that overrides nothing which an access uses. */
    public static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

    private Segments() {}

    /** Acts as {@link MemorySegment#copy} does, but takes any offsets if there are no bytes. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        if (bytes == 0) {
            return;
        }
        // The form without layouts copies short runs in a Java loop, which takes more instructions.
        if (NATIVE.isInstance(from) && NATIVE.isInstance(to)) {
            MemorySegment.copy(NATIVE.cast(from), JAVA_BYTE, fromOffset, NATIVE.cast(to), JAVA_BYTE, toOffset, bytes);
        } else {
            MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
        }
    }
}
