package dev.muster.cpu.internal.tcp;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayDeque;
import java.util.Deque;

/** The messages on their way to one peer. They pass through a stage, which joins small ones and takes any memory. */
final class Outbox {
    private final Deque<Message> messages = new ArrayDeque<>();
    private final MemorySegment memory;
    private final ByteBuffer stage;
    private boolean labelled;
    private long staged;

    Outbox(MemorySegment memory) {
        this.memory = memory;
        stage = memory.asByteBuffer().limit(0);
    }

    void add(Message message) {
        messages.add(message);
    }

    boolean isEmpty() {
        return messages.isEmpty() && !stage.hasRemaining();
    }

    /** Writes at most one stage's worth, without waiting. */
    void advance(WritableByteChannel channel) throws IOException {
        if (!stage.hasRemaining()) {
            stage.clear();
            while (!messages.isEmpty() && stage(messages.getFirst())) {
                messages.removeFirst();
                labelled = false;
                staged = 0;
            }
            stage.flip();
        }
        channel.write(stage);
    }

    /** Stages what fits of a message, and returns whether that was the last of it. */
    private boolean stage(Message message) {
        if (!labelled) {
            if (stage.remaining() <= message.label().length()) {
                return false;
            }
            stage.put((byte) message.label().length()).put(message.label().getBytes(US_ASCII));
            labelled = true;
        }
        int bytes = (int) Math.min(stage.remaining(), message.payload().byteSize() - staged);
        MemorySegment.copy(message.payload(), staged, memory, stage.position(), bytes);
        stage.position(stage.position() + bytes);
        staged += bytes;
        return staged == message.payload().byteSize();
    }
}
