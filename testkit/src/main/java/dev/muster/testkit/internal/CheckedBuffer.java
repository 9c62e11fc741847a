package dev.muster.testkit.internal;

import static dev.muster.memory.DataType.UINT8;
import static java.nio.ByteOrder.nativeOrder;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.LocalOperations;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one buffer in trial after trial, with two images on the host: what it should hold, and what it was
 * found to hold. The buffer is reached by copies alone, so it may be on any device.
 */
final class CheckedBuffer implements AutoCloseable {
    /** What Muster's memory starts with; most test cases fit, so it is seldom replaced. */
    private static final long FIRST_BYTES = 1 << 18;

    private final Device device;
    private final Buffer zeros = Buffer.wrap(new long[512]).viewAs(UINT8);
    private Buffer kept;
    private ByteBuffer direct = ByteBuffer.allocateDirect(0);
    private MemorySegment images = MemorySegment.NULL;
    private MemorySegment expected = MemorySegment.NULL;
    private MemorySegment found = MemorySegment.NULL;
    private Buffer bytes;
    private @Nullable Buffer fresh;
    private @Nullable Arena confined;

    CheckedBuffer(Device device) {
        this.device = device;
        kept = device.allocate(UINT8, FIRST_BYTES);
        bytes = kept;
    }

    /** Returns the buffer behind {@link BufferStorage#MUSTER}. */
    Buffer kept() {
        return kept;
    }

    /** Returns a buffer for the next trial, and expects every byte of it to be {@code filler}. */
    Buffer prepare(BufferStorage storage, DataType type, long count, int filler) {
        int size = Math.toIntExact(count * type.bytes());
        if (images.byteSize() < 2L * size) {
            images = MemorySegment.ofArray(new long[size / 2 + 1]);
        }
        expected = images.asSlice(0, size).fill((byte) filler);
        found = images.asSlice(size, size);
        bytes = provide(storage, type, size);
        return storage.isWritable()
                ? bytes.viewAs(type)
                : Buffer.wrap(bytes.segment().asReadOnly(), type);
    }

    @SuppressWarnings("MustBeClosedChecker") // The arena lasts until the site is vacated.
    private Buffer provide(BufferStorage storage, DataType type, int size) {
        return switch (storage) {
            case MUSTER, READ_ONLY_MUSTER -> kept(size);
            case RAW_ADDRESS -> Buffer.wrap(device.kind(), kept(size).address(), UINT8, size);
            case FRESH -> {
                fresh = device.allocate(type, size / type.bytes());
                yield fresh.viewAs(UINT8);
            }
            case ARRAY, READ_ONLY_ARRAY -> Buffer.wrap(array(type, size / type.bytes()), UINT8);
            case HEAP_BYTE_BUFFER ->
                Buffer.wrap(ByteBuffer.allocate(size + 3).position(3).order(nativeOrder()), UINT8);
            case DIRECT_BYTE_BUFFER -> Buffer.wrap(direct(size), UINT8);
            case UNALIGNED ->
                Buffer.wrap(MemorySegment.ofBuffer(direct(size + 1)).asSlice(1), UINT8);
            case CONFINED -> {
                confined = Arena.ofConfined();
                yield Buffer.wrap(confined.allocate(size), UINT8);
            }
        };
    }

    private Buffer kept(int size) {
        if (kept.count() < size) {
            kept.close();
            kept = device.allocate(UINT8, 2L * size);
        }
        return kept.slice(0, size);
    }

    private ByteBuffer direct(int size) {
        if (direct.capacity() < size) {
            direct = ByteBuffer.allocateDirect(2 * size);
        }
        return direct.slice(0, size).order(nativeOrder());
    }

    private static MemorySegment array(DataType type, int count) {
        return switch (type) {
            case FP64 -> MemorySegment.ofArray(new double[count]);
            case FP32 -> MemorySegment.ofArray(new float[count]);
            case FP16, BF16 -> MemorySegment.ofArray(new short[count]);
            case INT8, UINT8 -> MemorySegment.ofArray(new byte[count]);
            case INT32 -> MemorySegment.ofArray(new int[count]);
            case INT64 -> MemorySegment.ofArray(new long[count]);
        };
    }

    MemorySegment expected() {
        return expected;
    }

    MemorySegment found() {
        return found;
    }

    /** Makes the buffer hold what is expected of it. */
    void upload(LocalOperations local) {
        local.copy(Buffer.wrap(expected, UINT8), bytes);
    }

    /**
     * Reads the buffer, and at once overwrites its end as a program that owns it again may. A peer that is still
     * reading gets there last.
     */
    void download(LocalOperations local) {
        local.copy(bytes, Buffer.wrap(found, UINT8));
        long count = Math.min(zeros.count(), bytes.count());
        local.copy(zeros, 0, bytes, bytes.count() - count, count);
    }

    /** Gives up the memory that served a single trial. */
    void release() {
        if (fresh != null) {
            fresh.close();
            fresh = null;
        }
        if (confined != null) {
            confined.close();
            confined = null;
        }
    }

    @Override
    public void close() {
        release();
        kept.close();
    }
}
