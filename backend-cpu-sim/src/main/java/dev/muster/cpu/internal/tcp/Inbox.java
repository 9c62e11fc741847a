package dev.muster.cpu.internal.tcp;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** The messages that are expected from one peer. What arrives ahead of its call waits in the stage. */
final class Inbox {
    private final Deque<Message> messages = new ArrayDeque<>();
    private final MemorySegment memory;
    private final ByteBuffer stage;
    private @Nullable String label;
    private long delivered;

    Inbox(MemorySegment memory) {
        this.memory = memory;
        stage = memory.asByteBuffer().limit(0);
    }

    void add(Message message) {
        messages.add(message);
    }

    boolean isEmpty() {
        return messages.isEmpty();
    }

    /** Returns the label of the next message that is expected. */
    @Nullable
    String expected() {
        return messages.isEmpty() ? null : messages.getFirst().label();
    }

    /** Returns the label that came in place of the expected one, after which nothing more is delivered. */
    @Nullable
    String surprise() {
        return label == null || label.equals(expected()) ? null : label;
    }

    /** Returns whether a label has yet to arrive in front of the next message. */
    boolean awaits(String expected) {
        return label == null && expected.equals(expected());
    }

    /** Delivers what has arrived, reading at most one stage's worth, without waiting. */
    void advance(ReadableByteChannel channel) throws IOException {
        deliver();
        if (!isEmpty() && surprise() == null) {
            int read;
            try {
                read = channel.read(stage.compact());
            } finally {
                stage.flip();
            }
            if (read < 0) {
                throw new EOFException();
            }
            deliver();
        }
    }

    private void deliver() {
        while (!messages.isEmpty() && readLabel() && surprise() == null) {
            MemorySegment payload = messages.getFirst().payload();
            int bytes = (int) Math.min(stage.remaining(), payload.byteSize() - delivered);
            MemorySegment.copy(memory, stage.position(), payload, delivered, bytes);
            stage.position(stage.position() + bytes);
            delivered += bytes;
            if (delivered < payload.byteSize()) {
                return;
            }
            messages.removeFirst();
            label = null;
            delivered = 0;
        }
    }

    private boolean readLabel() {
        if (label == null
                && stage.hasRemaining()
                && stage.remaining() > Byte.toUnsignedInt(stage.get(stage.position()))) {
            byte[] text = new byte[Byte.toUnsignedInt(stage.get())];
            stage.get(text);
            label = new String(text, US_ASCII);
        }
        return label != null;
    }
}
