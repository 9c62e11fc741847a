package dev.muster.memory;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * A run of elements of one type, in host or device memory.
 *
 * <p>A buffer that Muster allocates owns its memory, and on one host peers can read large parts of it without a copy.
 * One that wraps an engine's memory owns nothing: closing it only ends the wrapper. Slices and views share the life of
 * the buffer that they came from, and closing one of them does nothing.
 *
 * <p>The methods are safe for concurrent use; the contents are the user's to guard.
 */
public final class Buffer implements AutoCloseable {
    private final MemoryKind kind;
    private final DataType type;
    private final long count;
    private final long address;
    private final @Nullable MemorySegment segment;
    private final Lifetime lifetime;
    private final boolean view;

    /** Whether the segment is an array. Asking it on each call would be a virtual call in most programs. */
    private final boolean onHeap;

    /** The wrapped ByteBuffer, if its order was not the native one. The program may yet change that order. */
    private final @Nullable ByteBuffer wrapped;

    private Buffer(
            MemoryKind kind,
            DataType type,
            long count,
            long address,
            @Nullable MemorySegment segment,
            Lifetime lifetime,
            boolean view,
            @Nullable ByteBuffer wrapped) {
        this.kind = kind;
        this.type = type;
        this.count = count;
        this.address = address;
        this.segment = segment;
        this.lifetime = lifetime;
        this.view = view;
        this.onHeap = segment != null && !segment.isNative();
        this.wrapped = wrapped;
    }

    /** Wraps an array as fp32 elements. */
    public static Buffer wrap(float[] array) {
        return wrap(MemorySegment.ofArray(array), DataType.FP32);
    }

    /** Wraps an array as fp64 elements. */
    public static Buffer wrap(double[] array) {
        return wrap(MemorySegment.ofArray(array), DataType.FP64);
    }

    /** Wraps an array as int8 elements, which are signed as Java's bytes are; {@link #viewAs} gives uint8. */
    public static Buffer wrap(byte[] array) {
        return wrap(MemorySegment.ofArray(array), DataType.INT8);
    }

    /** Wraps an array as int32 elements. */
    public static Buffer wrap(int[] array) {
        return wrap(MemorySegment.ofArray(array), DataType.INT32);
    }

    /** Wraps an array as int64 elements. */
    public static Buffer wrap(long[] array) {
        return wrap(MemorySegment.ofArray(array), DataType.INT64);
    }

    /**
     * Wraps the bytes from position to limit. Muster never converts them: elements are in native order, and a new
     * ByteBuffer is big-endian, so set {@code order(ByteOrder.nativeOrder())} before putting numbers in it. The use of
     * one in another order draws a warning, and arithmetic on elements that make sense only in that order is refused.
     */
    public static Buffer wrap(ByteBuffer bytes, DataType type) {
        MemorySegment segment = MemorySegment.ofBuffer(bytes);
        return onHost(segment, type, () -> {}, isNative(bytes.order()) ? null : bytes);
    }

    /**
     * Wraps any segment, at any alignment. A confined segment serves only in calls that are not enqueued, and a
     * read-only one only as a source. Elements are in native order; a segment has no order of its own to check, even if
     * it was made from a ByteBuffer.
     *
     * @throws IllegalArgumentException if the segment does not hold a whole number of elements
     */
    public static Buffer wrap(MemorySegment segment, DataType type) {
        return owning(segment, type, () -> {});
    }

    /** Wraps device memory by its address, which nothing can check: a wrong one can crash the JVM. */
    public static Buffer wrap(MemoryKind kind, long address, DataType type, long count) {
        return owning(kind, address, type, count, () -> {});
    }

    /** For a {@link Device}: makes a host buffer that runs {@code free} once it is closed and no longer retained. */
    public static Buffer owning(MemorySegment segment, DataType type, Runnable free) {
        return onHost(segment, type, free, null);
    }

    /** For a {@link Device}: makes a device buffer that runs {@code free} once it is closed and no longer retained. */
    public static Buffer owning(MemoryKind kind, long address, DataType type, long count, Runnable free) {
        if (kind == MemoryKind.HOST) {
            throw new IllegalArgumentException("host memory has no raw form; wrap its MemorySegment");
        }
        if (count < 0 || count > Long.MAX_VALUE / type.bytes()) {
            throw new IllegalArgumentException("a buffer cannot hold " + count + " " + type + " elements");
        }
        return new Buffer(kind, type, count, address, null, new Lifetime(free), false, null);
    }

    private static Buffer onHost(MemorySegment segment, DataType type, Runnable free, @Nullable ByteBuffer wrapped) {
        long count = elements(segment.byteSize(), type);
        return new Buffer(MemoryKind.HOST, type, count, segment.address(), segment, new Lifetime(free), false, wrapped);
    }

    private static boolean isNative(ByteOrder order) {
        return order.equals(ByteOrder.nativeOrder());
    }

    private static long elements(long bytes, DataType type) {
        if (bytes % type.bytes() != 0) {
            throw new IllegalArgumentException(
                    bytes + " bytes are not a whole number of " + type + " elements of " + type.bytes() + " bytes");
        }
        return bytes / type.bytes();
    }

    /** Returns where the memory is. */
    public MemoryKind kind() {
        return kind;
    }

    /** Returns the type of the elements. */
    public DataType type() {
        return type;
    }

    /** Returns the number of elements. */
    public long count() {
        return count;
    }

    /** Returns the size of all elements together. */
    public long byteSize() {
        return count * type.bytes();
    }

    /**
     * Returns a host buffer's memory. If Muster allocated it, it is aligned to 64 bytes and any thread may use it.
     *
     * @throws IllegalStateException if this is not host memory, or the memory is gone
     */
    public MemorySegment segment() {
        if (segment == null) {
            throw new IllegalStateException(this + " has no MemorySegment; copy it to the host or use address()");
        }
        requireMemory();
        return segment;
    }

    /**
     * Returns a device buffer's address.
     *
     * @throws IllegalStateException if this is host memory, or the memory is gone
     */
    public long address() {
        if (segment != null) {
            throw new IllegalStateException(this + " has no device address; use segment()");
        }
        requireMemory();
        return address;
    }

    /** Returns {@code count} of the elements, from {@code offset} on, as a buffer over the same memory. */
    public Buffer slice(long offset, long count) {
        checkRange(offset, count);
        long start = offset * type.bytes();
        MemorySegment part = segment == null ? null : segment.asSlice(start, count * type.bytes());
        return new Buffer(kind, type, count, address + start, part, lifetime, true, wrapped);
    }

    /** Returns the same bytes as elements of another type, without converting them. */
    public Buffer viewAs(DataType type) {
        requireMemory();
        return new Buffer(kind, type, elements(byteSize(), type), address, segment, lifetime, true, wrapped);
    }

    /**
     * For a backend: returns whether this wraps a ByteBuffer whose own accessors would reverse the bytes of each
     * element, because its order is not the native one.
     */
    public boolean hasReversedOrder() {
        return wrapped != null && type.bytes() > 1 && !isNative(wrapped.order());
    }

    /**
     * For a backend: checks that there are {@code count} elements from {@code offset} on.
     *
     * @throws IllegalArgumentException if they are not all inside this buffer
     * @throws IllegalStateException if the memory is gone
     */
    public void checkRange(long offset, long count) {
        requireMemory();
        if (offset < 0 || count < 0 || count > this.count - offset) {
            throw new IllegalArgumentException(count + " elements at offset " + offset + " do not fit in " + this);
        }
    }

    /**
     * For a backend: returns whether {@code count} elements from {@code offset} on share a byte with a range of another
     * buffer. Both ranges must lie inside their buffers.
     */
    public boolean overlaps(long offset, long count, Buffer other, long otherOffset, long otherCount) {
        int width = type.bytes();
        int otherWidth = other.type.bytes();
        long distance = address + offset * width - other.address - otherOffset * otherWidth;
        return distance < otherCount * otherWidth
                && -distance < count * width
                && count > 0
                && otherCount > 0
                && countsFromSameOrigin(other);
    }

    /** For a backend: returns whether the element at {@code offset} is at the very place of one in another buffer. */
    public boolean coincides(long offset, Buffer other, long otherOffset) {
        return address + offset * type.bytes() == other.address + otherOffset * other.type.bytes()
                && countsFromSameOrigin(other);
    }

    /** The address of a heap segment counts from the start of its array, so only those in one array compare. */
    private boolean countsFromSameOrigin(Buffer other) {
        if (!onHeap || !other.onHeap || segment == null || other.segment == null) {
            return kind == other.kind && onHeap == other.onHeap;
        }
        // Not heapBase(), from which a read-only segment hides its array.
        return lifetime == other.lifetime
                || segment.asOverlappingSlice(other.segment).isPresent();
    }

    /** Returns whether the buffer can take part in new work: neither it nor the arena of its segment is closed. */
    public boolean isOpen() {
        return lifetime.isOpen() && (segment == null || segment.scope().isAlive());
    }

    /**
     * Keeps the memory, even past {@link #close}, until a matching {@link #release}. Enqueued work does this.
     *
     * @throws IllegalStateException if the memory is gone
     */
    public void retain() {
        if (!lifetime.retain()) {
            throw closed();
        }
    }

    /** Undoes one {@link #retain}. */
    public void release() {
        lifetime.release();
    }

    /** Refuses new work on the buffer, and gives up its memory once work that was enqueued is done with it. */
    @Override
    public void close() {
        if (!view) {
            lifetime.close();
        }
    }

    private void requireMemory() {
        if (lifetime.isFreed()) {
            throw closed();
        }
    }

    private IllegalStateException closed() {
        return new IllegalStateException(this + " is closed");
    }

    @Override
    public String toString() {
        return "a " + (kind == MemoryKind.HOST ? "host" : kind.name()) + " buffer of " + count + " " + type;
    }
}
