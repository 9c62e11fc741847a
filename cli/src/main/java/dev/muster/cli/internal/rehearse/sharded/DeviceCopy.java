package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import org.jspecify.annotations.Nullable;

/** A buffer in the backend's kind of memory, which holds one copy of host data at a time. The rank closes it. */
final class DeviceCopy {
    private static final long SMALLEST_BYTES = 32 << 10;

    private final Device device;
    private @Nullable Buffer bytes;

    DeviceCopy(Device device) {
        this.device = device;
    }

    /** Returns a copy that is valid until the next. */
    Buffer load(Buffer host) {
        if (bytes == null || bytes.count() < host.byteSize()) {
            if (bytes != null) {
                bytes.close();
            }
            bytes = device.allocate(DataType.UINT8, Math.max(SMALLEST_BYTES, 2 * host.byteSize()));
        }
        Buffer copy = bytes.slice(0, host.byteSize()).viewAs(host.type());
        device.copy(host, copy);
        return copy;
    }
}
