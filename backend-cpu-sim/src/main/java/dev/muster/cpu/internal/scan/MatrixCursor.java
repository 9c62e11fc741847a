package dev.muster.cpu.internal.scan;

import dev.muster.memory.Buffer;
import java.lang.foreign.MemorySegment;

/** Points at one of the equally large matrices or vectors in a segment, and at the one that will be needed next. */
final class MatrixCursor {
    final MemorySegment segment;
    private final long bytes;

    /** In bytes, as is {@link #ahead}. */
    long offset;

    long ahead;

    MatrixCursor(MemorySegment segment, long elementsOfOne) {
        this.segment = segment;
        bytes = elementsOfOne * Float.BYTES;
    }

    MatrixCursor(Buffer buffer, long elementsOfOne) {
        this(buffer.segment(), elementsOfOne);
    }

    MatrixCursor at(long index) {
        return at(index, index);
    }

    MatrixCursor at(long index, long next) {
        offset = index * bytes;
        ahead = next * bytes;
        return this;
    }

    void copyTo(MatrixCursor destination) {
        MemorySegment.copy(segment, offset, destination.segment, destination.offset, bytes);
    }
}
