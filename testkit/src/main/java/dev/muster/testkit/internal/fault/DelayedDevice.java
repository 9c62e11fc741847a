package dev.muster.testkit.internal.fault;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.concurrent.atomic.AtomicInteger;

/** A device whose streams are delayed. */
public final class DelayedDevice implements Device {
    private final Device device;
    private final int rank;
    private final Delays delays;
    private final AtomicInteger streams = new AtomicInteger();

    public DelayedDevice(Device device, int rank, Delays delays) {
        this.device = device;
        this.rank = rank;
        this.delays = delays;
    }

    @Override
    public DeviceStream newStream() {
        return delayed(device.newStream());
    }

    @Override
    public DeviceStream wrapStream(long handle) {
        return delayed(device.wrapStream(handle));
    }

    private DeviceStream delayed(DeviceStream stream) {
        return new DelayedStream(stream, delays.series(rank, kind() + " stream " + streams.getAndIncrement()));
    }

    @Override
    public MemoryKind kind() {
        return device.kind();
    }

    @Override
    public Buffer allocate(DataType type, long count) {
        return device.allocate(type, count);
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        device.copy(source, sourceOffset, destination, destinationOffset, count);
    }

    @Override
    public void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        device.reduce(source, sourceOffset, parts, destination, destinationOffset, count, op);
    }

    @Override
    public void close() {
        device.close();
    }
}
