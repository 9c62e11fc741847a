package dev.muster.context;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A scratch buffer that grows to the largest need so far. It holds zeros until its user writes to it. */
final class ContextScratch implements AutoCloseable {
    private final Device device;
    private final boolean keepsOutgrown;
    private final List<Buffer> outgrown = new ArrayList<>();
    private @Nullable Buffer memory;

    /**
     * Creates an empty buffer. With {@code keepsOutgrown}, memory that it outgrows stays allocated until {@link
     * #close}, because a captured CUDA graph may still use it.
     */
    ContextScratch(Device device, boolean keepsOutgrown) {
        this.device = device;
        this.keepsOutgrown = keepsOutgrown;
    }

    /** Returns room for at least {@code count} elements. What an earlier call returned may no longer be used. */
    Buffer take(DataType type, long count) {
        long words = Math.max(1, Math.ceilDiv(Math.multiplyExact(count, type.bytes()), Long.BYTES));
        Buffer current = memory;
        if (current == null || current.count() < words) {
            // Growing by half bounds how often a lengthening sequence allocates, and how much is kept.
            long grown = current == null ? words : Math.max(words, current.count() + current.count() / 2);
            memory = null;
            if (current != null) {
                retire(current);
            }
            current = device.allocate(DataType.INT64, grown);
            memory = current;
        }
        return current.viewAs(type);
    }

    private void retire(Buffer buffer) {
        if (keepsOutgrown) {
            outgrown.add(buffer);
        } else {
            buffer.close();
        }
    }

    @Override
    public void close() {
        outgrown.forEach(Buffer::close);
        if (memory != null) {
            memory.close();
        }
    }
}
