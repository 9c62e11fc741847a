package dev.muster.cpu.internal.device;

import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.internal.memory.SplitReduction;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The host's buffers and streams. The buffers belong to {@link SharedMemory}, which the rank closes after this. */
final class HostDevice implements Device, SplitReduction {
    /** How long closing waits for an engine's enqueued work before interrupting it. */
    private static final Duration GRACE = Duration.ofSeconds(5);

    private final SharedMemory memory;
    private final HostOperations arithmetic;
    private final int rank;
    private final List<HostStream> streams = new ArrayList<>();
    private long lastHandle;
    private boolean closed;

    HostDevice(SharedMemory memory, int rank, Settings settings) {
        arithmetic = new HostOperations(settings);
        this.memory = memory;
        this.rank = rank;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    @Override
    public Buffer allocate(DataType type, long count) {
        return memory.allocate(type, count);
    }

    @Override
    public synchronized DeviceStream newStream() {
        if (closed) {
            throw new IllegalStateException("the rank is closed");
        }
        streams.removeIf(HostStream::hasEnded);
        long handle = ++lastHandle;
        HostStream stream = HostStream.start(handle, "muster-stream-" + rank + "-" + handle, arithmetic);
        streams.add(stream);
        return stream;
    }

    @Override
    public DeviceStream wrapStream(long handle) {
        throw new IllegalArgumentException("the host has no native streams; enqueue the work on one from newStream()");
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        arithmetic.copy(source, sourceOffset, destination, destinationOffset, count);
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
        arithmetic.reduce(source, sourceOffset, parts, destination, destinationOffset, count, op);
    }

    @Override
    public void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            int position,
            Buffer other,
            long otherOffset,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        arithmetic.reduce(
                source, sourceOffset, parts, position, other, otherOffset, destination, destinationOffset, count, op);
    }

    @Override
    public void close() {
        List<HostStream> open;
        synchronized (this) {
            closed = true;
            open = List.copyOf(streams);
        }
        open.forEach(HostStream::close);
        long start = System.nanoTime();
        open.forEach(stream -> stream.end(GRACE.minusNanos(System.nanoTime() - start)));
    }
}
