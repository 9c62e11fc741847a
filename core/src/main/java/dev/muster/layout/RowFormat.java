package dev.muster.layout;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;

/**
 * The memory kind, type and width of a row, with the checks of buffers against them. A move takes several collectives,
 * so all its arguments are checked before the first: a refusal must not leave the peers halfway through.
 */
record RowFormat(MemoryKind kind, DataType type, int hidden) {
    /**
     * A thread that is never started, with which to ask whether a segment is accessible from threads other than the
     * caller.
     */
    private static final Thread ANOTHER_THREAD = Thread.ofPlatform().unstarted(() -> {});

    long elements(int rows) {
        return (long) rows * hidden;
    }

    void checkMove(Buffer source, int sourceRows, Buffer destination, int destinationRows) {
        check("source", source, sourceRows);
        check("destination", destination, destinationRows);
        if (source.overlaps(0, source.count(), destination, 0, destination.count())) {
            throw new IllegalArgumentException(
                    "the source and the destination overlap; rows never move in place, so use two buffers");
        }
        if (kind == MemoryKind.HOST && destination.segment().isReadOnly()) {
            throw new IllegalArgumentException("the destination, " + destination + ", is read-only");
        }
    }

    private void check(String role, Buffer buffer, int rows) {
        if (!buffer.isOpen()) {
            throw new IllegalStateException("the " + role + ", " + buffer + ", is closed");
        }
        if (buffer.kind() != kind || buffer.type() != type || buffer.count() < elements(rows)) {
            throw new IllegalArgumentException("the " + role + " needs room for " + rows + " rows of " + hidden + " "
                    + type + " (" + elements(rows) + " elements) in " + kind + " memory, but is " + buffer);
        }
    }

    DeviceStream check(DeviceStream stream) {
        if (stream.kind() != kind) {
            throw new IllegalArgumentException(
                    "the rows are in " + kind + " memory, but the stream works on " + stream.kind());
        }
        return stream;
    }

    /** Refuses host memory that only the calling thread may touch, for work that a stream will do. */
    void checkShared(Buffer buffer) {
        if (kind == MemoryKind.HOST && !buffer.segment().isAccessibleBy(ANOTHER_THREAD)) {
            throw new IllegalArgumentException(
                    buffer + " is confined to this thread, so a stream cannot use it; use a shared arena");
        }
    }
}
