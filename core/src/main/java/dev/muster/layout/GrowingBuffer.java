package dev.muster.layout;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import java.lang.foreign.MemorySegment;

/** A buffer that only grows, by doubling, so that a steady state allocates nothing. Growing loses its contents. */
final class GrowingBuffer implements AutoCloseable {
    /** The least that is allocated, so that small batches do not cause a series of small allocations. */
    private static final long SMALLEST_COUNT = 4096;

    private final Device device;
    private Buffer buffer;

    GrowingBuffer(Device device, DataType type) {
        this.device = device;
        buffer = device.kind() == MemoryKind.HOST
                ? Buffer.wrap(MemorySegment.NULL, type)
                : Buffer.wrap(device.kind(), 0, type, 0);
    }

    void reserve(long count) {
        if (count > buffer.count()) {
            Buffer larger =
                    device.allocate(buffer.type(), Math.max(count, Math.max(SMALLEST_COUNT, 2 * buffer.count())));
            buffer.close();
            buffer = larger;
        }
    }

    /** Returns the first elements, of as many as were reserved. */
    Buffer first(long count) {
        return buffer.slice(0, count);
    }

    @Override
    public void close() {
        buffer.close();
    }
}
