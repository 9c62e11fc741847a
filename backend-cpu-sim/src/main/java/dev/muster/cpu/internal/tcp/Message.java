package dev.muster.cpu.internal.tcp;

import dev.muster.collective.Batch.Transfer;
import java.lang.foreign.MemorySegment;

/**
 * What is to be sent or received. On the wire it is the label's length in a byte, the label, and the payload. How long
 * the payload is, a receiver knows from its own call; nothing that a peer sends makes it allocate.
 */
record Message(String label, MemorySegment payload) {
    static Message of(Transfer transfer) {
        int width = transfer.buffer().type().bytes();
        return new Message(
                Labels.of(transfer),
                transfer.buffer().segment().asSlice(transfer.offset() * width, transfer.count() * width));
    }

    static Message empty(String label) {
        return new Message(label, MemorySegment.NULL);
    }
}
