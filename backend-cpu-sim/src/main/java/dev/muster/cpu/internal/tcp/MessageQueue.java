package dev.muster.cpu.internal.tcp;

import dev.muster.collective.Batch;
import dev.muster.internal.backend.CallSignature;
import dev.muster.memory.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** The messages of one batch for one direction of a connection. */
final class MessageQueue {
    private final List<Message> messages = new ArrayList<>();
    private int first;
    private int end;

    /** Adds a message with no payload. */
    void add(long header, long count) {
        add(header, count, MemorySegment.NULL, 0, 0);
    }

    void add(Batch.Transfer transfer) {
        Buffer buffer = transfer.buffer();
        int width = buffer.type().bytes();
        add(
                CallSignature.headerOf(transfer),
                transfer.count(),
                buffer.segment(),
                transfer.offset() * width,
                transfer.count() * width);
    }

    private void add(long header, long count, MemorySegment memory, long position, long bytes) {
        if (end == messages.size()) {
            messages.add(new Message());
        }
        Message message = messages.get(end++);
        message.header = header;
        message.count = count;
        message.memory = memory;
        message.position = position;
        message.end = position + bytes;
        message.direct = bytes >= Message.DIRECT_BYTES && memory.isNative();
    }

    boolean isEmpty() {
        return first == end;
    }

    int size() {
        return end - first;
    }

    Message get(int index) {
        return messages.get(first + index);
    }

    void removeFirst() {
        messages.get(first++).memory = MemorySegment.NULL;
        if (first == end) {
            first = 0;
            end = 0;
        }
    }
}
