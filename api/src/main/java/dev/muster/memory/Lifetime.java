package dev.muster.memory;

import java.util.concurrent.atomic.AtomicLong;

/** Frees a buffer's memory exactly once: when it has been closed and its last holder has let go. */
final class Lifetime {
    private static final long OPEN = 1;
    private static final long HOLDER = 2;

    /** The lowest bit is set until the close; the bits above it count the holders. Zero means freed. */
    private final AtomicLong state = new AtomicLong(OPEN);

    private final Runnable free;

    Lifetime(Runnable free) {
        this.free = free;
    }

    boolean isOpen() {
        return (state.get() & OPEN) != 0;
    }

    /** A close that races with this check may be missed either way, so a plain read does, which the JIT can merge. */
    boolean isFreed() {
        return state.getPlain() == 0;
    }

    boolean retain() {
        return state.getAndUpdate(s -> s == 0 ? 0 : s + HOLDER) != 0;
    }

    void release() {
        long before = state.getAndUpdate(s -> s < HOLDER ? s : s - HOLDER);
        if (before < HOLDER) {
            throw new IllegalStateException("release() has no matching retain()");
        }
        if (before == HOLDER) {
            free.run();
        }
    }

    void close() {
        if (state.getAndUpdate(s -> s & ~OPEN) == OPEN) {
            free.run();
        }
    }
}
