package dev.muster.cpu.internal.tcp;

import dev.muster.internal.backend.CallSignature;
import java.lang.foreign.MemorySegment;

/**
 * One thing to send or receive. On the wire it is the two words of a {@link CallSignature}, and then the payload. A
 * receiver knows from its own call which signature to expect and how long the payload is. So any other signature is a
 * mismatch, and nothing that a peer sends makes it allocate.
 *
 * <p>Messages are used again, so that calls allocate nothing.
 */
final class Message {
    static final int HEADER_BYTES = 2 * Long.BYTES;

    /** From this size on, native memory goes to and from the kernel directly. Below it, a copy costs less than a write. */
    static final long DIRECT_BYTES = 64 << 10;

    long header;
    long count;
    MemorySegment memory = MemorySegment.NULL;

    /** Where the part of the payload that has yet to be moved starts. */
    long position;

    long end;

    /** Whether the payload goes between its own memory and the kernel, and not through a stage. */
    boolean direct;

    long remaining() {
        return end - position;
    }
}
