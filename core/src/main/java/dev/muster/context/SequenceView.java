package dev.muster.context;

import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;

/** A tensor of {@code steps} steps that starts at element {@code offset} of a buffer. */
record SequenceView(Buffer buffer, long offset, long steps, StepLayout layout) {
    /** Returns the number of elements. */
    long count() {
        return layout.count(steps);
    }

    /** Copies {@code count} steps, from step {@code from} on, to those of another tensor from step {@code to} on. */
    void copy(long from, SequenceView destination, long to, long count, LocalOperations local) {
        long inner = layout.inner();
        if (layout.count(count) == 0) {
            return;
        }
        if (count == steps && count == destination.steps) {
            local.copy(buffer, offset, destination.buffer, destination.offset, count());
            return;
        }
        for (long row = 0; row < layout.outer(); row++) {
            local.copy(
                    buffer,
                    offset + (row * steps + from) * inner,
                    destination.buffer,
                    destination.offset + (row * destination.steps + to) * inner,
                    count * inner);
        }
    }
}
