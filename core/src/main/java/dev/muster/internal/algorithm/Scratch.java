package dev.muster.internal.algorithm;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;

/** A group's scratch memory, with a view for each type. It is allocated at first use, and grows by doubling. */
final class Scratch implements AutoCloseable {
    private static final long SMALLEST_HOST_BYTES = 16 << 10;

    private final Device device;
    private final Map<DataType, Buffer> views = new EnumMap<>(DataType.class);

    Scratch(Device device) {
        this.device = device;
    }

    Buffer as(DataType type, long count) {
        Buffer view = views.get(type);
        return view != null && view.count() >= count ? view : grow(type, count * type.bytes());
    }

    /** A device gets at once all that the built-in algorithms need, since nothing may be allocated during a capture. */
    private Buffer grow(DataType type, long bytes) {
        long smallest = device.kind() == MemoryKind.HOST ? SMALLEST_HOST_BYTES : BuiltInAlgorithm.SCRATCH_BYTES;
        close();
        Buffer memory = device.allocate(DataType.UINT8, 2 * Long.highestOneBit(Math.max(bytes, smallest) - 1));
        for (DataType each : DataType.values()) {
            views.put(each, each == DataType.UINT8 ? memory : memory.viewAs(each));
        }
        return Objects.requireNonNull(views.get(type));
    }

    @Override
    public void close() {
        views.values().forEach(Buffer::close);
        views.clear();
    }
}
