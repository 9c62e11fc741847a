package dev.muster.testkit.internal;

import dev.muster.memory.MemoryKind;
import java.util.List;

/** Where a member keeps a buffer. */
enum BufferStorage {
    /** The start of a buffer that Muster allocated, and that earlier calls have used. */
    MUSTER,
    /** A buffer that Muster allocates for this call, and that is closed right after it. */
    FRESH,
    /** Device memory that Muster knows only by its address. */
    RAW_ADDRESS,
    ARRAY,
    HEAP_BYTE_BUFFER,
    DIRECT_BYTE_BUFFER,
    /** A native segment at an odd address. */
    UNALIGNED,
    /** A segment for one thread, and so for plain calls only. */
    CONFINED,
    /** A read-only view of Muster's memory, and so a source only. */
    READ_ONLY_MUSTER,
    /** A read-only view of an array, and so a source only. */
    READ_ONLY_ARRAY;

    /** Returns the ways of keeping a kind of memory. */
    static List<BufferStorage> of(MemoryKind kind) {
        return kind == MemoryKind.HOST
                ? List.of(values()).stream().filter(s -> s != RAW_ADDRESS).toList()
                : List.of(MUSTER, FRESH, RAW_ADDRESS);
    }

    boolean isWritable() {
        return this != READ_ONLY_MUSTER && this != READ_ONLY_ARRAY;
    }
}
