package dev.muster.cpu.internal.tcp;

import dev.muster.internal.backend.CallSignature;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import org.jspecify.annotations.Nullable;

/** Receives the messages that are expected from one peer. What arrives ahead of its call waits in a stage. */
final class MessageReader {
    final MessageQueue queue = new MessageQueue();
    private final MemorySegment memory;
    private final ByteBuffer stage;
    private final ByteBufferViews views;
    private boolean headerRead;
    private @Nullable CallSignature unexpected;

    MessageReader(MemorySegment memory, ByteBufferViews views) {
        this.memory = memory;
        this.views = views;
        stage = memory.asByteBuffer().limit(0);
    }

    boolean isDone() {
        return queue.isEmpty();
    }

    /** Returns the signature of the next message that is expected. */
    CallSignature expected() {
        return new CallSignature(queue.get(0).header, queue.get(0).count);
    }

    /** Returns the signature that came in place of the expected one, after which nothing more is delivered. */
    @Nullable
    CallSignature unexpected() {
        return unexpected;
    }

    /** Delivers what has arrived, with at most one read and without waiting. Returns whether there was anything. */
    boolean advance(ReadableByteChannel channel) throws IOException {
        boolean moved = deliver();
        if (queue.isEmpty() || unexpected != null) {
            return moved;
        }
        int read;
        Message message = queue.get(0);
        if (headerRead && message.direct) {
            read = channel.read(views.of(message, Integer.MAX_VALUE));
            message.position += Math.max(0, read);
        } else {
            stage.compact();
            try {
                read = channel.read(stage.limit(bytesBeforeDirectPayload()));
            } finally {
                stage.flip();
            }
        }
        if (read < 0) {
            throw new EOFException();
        }
        if (read > 0) {
            deliver();
        }
        return moved || read > 0;
    }

    /** Returns how far to fill the stage, so that no payload that can go directly passes through it. */
    private int bytesBeforeDirectPayload() {
        long bytes = headerRead ? -Message.HEADER_BYTES : 0;
        for (int i = 0; i < queue.size() && bytes < stage.capacity(); i++) {
            bytes += Message.HEADER_BYTES;
            if (queue.get(i).direct) {
                return (int) Math.min(bytes, stage.capacity());
            }
            bytes += queue.get(i).remaining();
        }
        return stage.capacity();
    }

    private boolean deliver() {
        int before = stage.position();
        while (!queue.isEmpty() && (headerRead || readHeader())) {
            Message message = queue.get(0);
            int bytes = (int) Math.min(stage.remaining(), message.remaining());
            if (bytes > 0) {
                MemorySegment.copy(memory, stage.position(), message.memory, message.position, bytes);
                stage.position(stage.position() + bytes);
                message.position += bytes;
            }
            if (message.remaining() > 0) {
                break;
            }
            queue.removeFirst();
            headerRead = false;
        }
        return stage.position() != before;
    }

    private boolean readHeader() {
        if (unexpected == null && stage.remaining() >= Message.HEADER_BYTES) {
            long header = stage.getLong();
            long count = stage.getLong();
            headerRead = header == queue.get(0).header && count == queue.get(0).count;
            if (!headerRead) {
                unexpected = new CallSignature(header, count);
            }
        }
        return headerRead;
    }
}
