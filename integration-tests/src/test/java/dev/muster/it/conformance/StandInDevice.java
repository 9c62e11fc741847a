package dev.muster.it.conformance;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.RankContext;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Stands in for a GPU. Its buffers are addresses that mean something to this object alone, and its streams are threads.
 * An address is looked up when work is enqueued, so the memory outlives a close for as long as that work needs it.
 */
public final class StandInDevice implements Device {
    /** No processor maps this half of the address space for a program. */
    private static final long FIRST_ADDRESS = 0xDE00_0000_0000_0000L;

    private static final long ADDRESSES_PER_BUFFER = 1L << 32;

    private final Device host;
    private final AtomicLong nextAddress;
    private final ConcurrentNavigableMap<Long, MemorySegment> memory = new ConcurrentSkipListMap<>();

    /** Opens stand-in devices. */
    public static final class Provider implements DeviceProvider {
        @Override
        public String name() {
            return "stand-in";
        }

        /** Ahead of any real device on the class path. */
        @Override
        public int priority() {
            return Integer.MAX_VALUE;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.CUDA;
        }

        @Override
        public Device open(RankContext rank) {
            return new StandInDevice(Installed.cpu(DeviceProvider.class).open(rank), rank.worldRank());
        }
    }

    private StandInDevice(Device host, long rank) {
        this.host = host;
        nextAddress = new AtomicLong(FIRST_ADDRESS + (rank << 52));
    }

    /** Returns the address that the next buffer will get; none is used twice. */
    public long nextAddress() {
        return nextAddress.get();
    }

    /** Returns the memory behind a buffer, as a kernel would see it. */
    public Buffer resolve(Buffer buffer) {
        if (buffer.kind() == MemoryKind.HOST) {
            return buffer;
        }
        if (buffer.count() == 0) {
            return Buffer.wrap(MemorySegment.NULL, buffer.type());
        }
        Map.Entry<Long, MemorySegment> below = memory.floorEntry(buffer.address());
        if (below == null) {
            throw new IllegalArgumentException(buffer + " is not on this device");
        }
        return Buffer.wrap(
                below.getValue().asSlice(buffer.address() - below.getKey(), buffer.byteSize()), buffer.type());
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Buffer allocate(DataType type, long count) {
        long address = nextAddress.getAndAdd(ADDRESSES_PER_BUFFER);
        memory.put(address, MemorySegment.ofArray(new byte[Math.toIntExact(count * type.bytes())]));
        return Buffer.owning(kind(), address, type, count, () -> memory.remove(address));
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        host.copy(resolve(source), sourceOffset, resolve(destination), destinationOffset, count);
    }

    @Override
    public void reduce(Buffer source, long from, int parts, Buffer destination, long to, long count, ReduceOp op) {
        host.reduce(resolve(source), from, parts, resolve(destination), to, count, op);
    }

    @Override
    public DeviceStream newStream() {
        return new Stream(host.newStream());
    }

    @Override
    public DeviceStream wrapStream(long handle) {
        throw new IllegalArgumentException("the stand-in has no native streams");
    }

    @Override
    public void close() {
        host.close();
    }

    private final class Stream implements DeviceStream {
        private final DeviceStream thread;

        Stream(DeviceStream thread) {
            this.thread = thread;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.CUDA;
        }

        @Override
        public long handle() {
            return thread.handle();
        }

        @Override
        public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
            thread.copy(resolve(source), sourceOffset, resolve(destination), destinationOffset, count);
        }

        @Override
        public void reduce(Buffer source, long from, int parts, Buffer destination, long to, long count, ReduceOp op) {
            thread.reduce(resolve(source), from, parts, resolve(destination), to, count, op);
        }

        @Override
        public void enqueue(Runnable task) {
            thread.enqueue(task);
        }

        @Override
        public DeviceEvent record() {
            return new Event(thread.record());
        }

        @Override
        public void waitFor(DeviceEvent event) {
            thread.waitFor(((Event) event).point());
        }

        @Override
        public boolean isIdle() {
            return thread.isIdle();
        }

        @Override
        public void check() {
            thread.check();
        }

        @Override
        public void synchronize() {
            thread.synchronize();
        }

        @Override
        public void close() {
            thread.close();
        }
    }

    private record Event(DeviceEvent point) implements DeviceEvent {
        @Override
        public MemoryKind kind() {
            return MemoryKind.CUDA;
        }

        @Override
        public long handle() {
            return point.handle();
        }

        @Override
        public boolean isComplete() {
            return point.isComplete();
        }

        @Override
        public void synchronize() {
            point.synchronize();
        }

        @Override
        public void close() {
            point.close();
        }
    }
}
