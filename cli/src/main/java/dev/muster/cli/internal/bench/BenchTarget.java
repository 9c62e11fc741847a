package dev.muster.cli.internal.bench;

import dev.muster.Communicator;
import dev.muster.Operations;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.ToLongFunction;

/**
 * Where the calls are made. On the host each has finished when it returns. On a device they are enqueued on one stream
 * and awaited together, as nccl-tests does, and values go to and from the device outside the timed loop.
 *
 * @param calls the group itself, or its view on the stream
 */
record BenchTarget(Communicator group, Operations calls, Device device) {
    static BenchTarget of(Rank rank, MemoryKind kind) {
        Communicator group = rank.world(kind);
        Device device = rank.device(kind);
        return new BenchTarget(group, kind == MemoryKind.HOST ? group : group.on(device.newStream()), device);
    }

    boolean isHost() {
        return group.kind() == MemoryKind.HOST;
    }

    /** On a device, Muster's memory is registered, and native memory stands for an engine's that is not. */
    Buffer allocate(Rank rank, BufferOrigin memory, long bytes) {
        if (isHost()) {
            return memory.allocate(rank, bytes);
        }
        Buffer buffer = device.allocate(DataType.INT64, Math.ceilDiv(bytes, Long.BYTES));
        if (memory == BufferOrigin.MUSTER) {
            group.register(buffer);
        }
        return buffer;
    }

    /** Waits for the calls made so far. */
    void finish() {
        if (!isHost()) {
            group.synchronize();
        }
    }

    void write(ElementPattern elements, Buffer buffer) {
        onHost(buffer, image -> {
            elements.write(image.segment());
            if (!isHost()) {
                device.copy(image, buffer);
            }
            return 0;
        });
    }

    long countDifferences(ElementPattern expected, Buffer buffer) {
        return onHost(buffer, image -> {
            if (!isHost()) {
                device.copy(buffer, image);
            }
            return expected.countDifferences(image.segment());
        });
    }

    private long onHost(Buffer buffer, ToLongFunction<Buffer> use) {
        if (isHost()) {
            return use.applyAsLong(buffer);
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment image = arena.allocate(buffer.byteSize());
            return use.applyAsLong(Buffer.wrap(image, buffer.type()));
        }
    }
}
