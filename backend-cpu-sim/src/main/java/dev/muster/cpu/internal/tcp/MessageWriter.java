package dev.muster.cpu.internal.tcp;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/** Sends messages to one peer. Small ones are joined in a stage, so that they take a single write. */
final class MessageWriter {
    /** The most that one write takes, so that a long send leaves turns to the receives. */
    private static final int MOST_BYTES_AT_ONCE = 1 << 20;

    final MessageQueue queue = new MessageQueue();
    private final MemorySegment memory;
    private final ByteBuffer stage;
    private final ByteBufferViews views;
    private boolean headerStaged;

    MessageWriter(MemorySegment memory, ByteBufferViews views) {
        this.memory = memory;
        this.views = views;
        stage = memory.asByteBuffer().limit(0);
    }

    boolean isDone() {
        return queue.isEmpty() && !stage.hasRemaining();
    }

    /** Writes until all is sent or the kernel takes no more, and returns whether it took anything. */
    boolean advance(WritableByteChannel channel) throws IOException {
        boolean moved = false;
        while (true) {
            if (!stage.hasRemaining() && headerStaged && queue.get(0).direct) {
                Message message = queue.get(0);
                int written = channel.write(views.of(message, MOST_BYTES_AT_ONCE));
                message.position += written;
                removeIfDone(message);
                return moved || written > 0;
            }
            if (!stage.hasRemaining()) {
                fillStage();
            }
            moved |= channel.write(stage) > 0;
            if (stage.hasRemaining() || !headerStaged || !queue.get(0).direct) {
                return moved;
            }
        }
    }

    /** Stages messages until the stage is full, or up to a payload that goes directly. */
    private void fillStage() {
        stage.clear();
        while (!queue.isEmpty() && stage.remaining() >= Message.HEADER_BYTES) {
            Message message = queue.get(0);
            if (!headerStaged) {
                stage.putLong(message.header).putLong(message.count);
                headerStaged = true;
            }
            if (message.direct) {
                break;
            }
            int bytes = (int) Math.min(stage.remaining(), message.remaining());
            if (bytes > 0) {
                MemorySegment.copy(message.memory, message.position, memory, stage.position(), bytes);
                stage.position(stage.position() + bytes);
                message.position += bytes;
            }
            removeIfDone(message);
        }
        stage.flip();
    }

    private void removeIfDone(Message message) {
        if (message.remaining() == 0) {
            queue.removeFirst();
            headerStaged = false;
        }
    }
}
