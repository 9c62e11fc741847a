package dev.muster.testkit.internal.fault;

import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Puts pauses between the pieces of a stream's work, so that a program which forgot to wait for it reads too early. */
final class DelayedStream implements DeviceStream {
    private final DeviceStream stream;
    private final LongSupplier pauses;

    DelayedStream(DeviceStream stream, LongSupplier pauses) {
        this.stream = stream;
        this.pauses = pauses;
    }

    private DeviceStream afterPause() {
        long nanos = pauses.getAsLong();
        if (nanos > 0 && !stream.isCapturing()) {
            stream.enqueue(() -> {
                try {
                    Thread.sleep(Duration.ofNanos(nanos));
                } catch (InterruptedException _) {
                    Thread.currentThread().interrupt();
                }
            });
        }
        return stream;
    }

    @Override
    public void enqueue(Runnable task) {
        afterPause().enqueue(task);
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        afterPause().copy(source, sourceOffset, destination, destinationOffset, count);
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
        afterPause().reduce(source, sourceOffset, parts, destination, destinationOffset, count, op);
    }

    @Override
    public MemoryKind kind() {
        return stream.kind();
    }

    @Override
    public long handle() {
        return stream.handle();
    }

    @Override
    public boolean isCapturing() {
        return stream.isCapturing();
    }

    @Override
    public DeviceEvent record() {
        return stream.record();
    }

    @Override
    public void waitFor(DeviceEvent event) {
        stream.waitFor(event);
    }

    @Override
    public boolean isIdle() {
        return stream.isIdle();
    }

    @Override
    public void check() {
        stream.check();
    }

    @Override
    public void synchronize() {
        stream.synchronize();
    }

    @Override
    public void close() {
        stream.close();
    }

    @Override
    public String toString() {
        return stream.toString();
    }
}
