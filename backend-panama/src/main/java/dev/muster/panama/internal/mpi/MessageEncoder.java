package dev.muster.panama.internal.mpi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;

/** Writes the fields of a message one after another, and reads those that {@link ByteBuffer} cannot. */
final class MessageEncoder {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();

    /** Adds a number, which {@link ByteBuffer#getLong()} reads. */
    MessageEncoder add(long number) {
        written.writeBytes(ByteBuffer.allocate(Long.BYTES).putLong(number).array());
        return this;
    }

    MessageEncoder add(byte[] bytes) {
        add(bytes.length).written.writeBytes(bytes);
        return this;
    }

    MessageEncoder add(String text) {
        return add(text.getBytes(UTF_8));
    }

    byte[] toBytes() {
        return written.toByteArray();
    }

    static int readInt(ByteBuffer message) {
        return Math.toIntExact(message.getLong());
    }

    static byte[] readBytes(ByteBuffer message) {
        byte[] bytes = new byte[readInt(message)];
        message.get(bytes);
        return bytes;
    }

    static String readText(ByteBuffer message) {
        return new String(readBytes(message), UTF_8);
    }
}
