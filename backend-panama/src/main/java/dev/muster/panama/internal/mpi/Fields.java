package dev.muster.panama.internal.mpi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;

/** Writes the fields of a letter one after another, and reads those that {@link ByteBuffer} cannot. */
final class Fields {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();

    /** Adds a number, which {@link ByteBuffer#getLong()} reads. */
    Fields add(long number) {
        written.writeBytes(ByteBuffer.allocate(Long.BYTES).putLong(number).array());
        return this;
    }

    Fields add(byte[] bytes) {
        add(bytes.length).written.writeBytes(bytes);
        return this;
    }

    Fields add(String text) {
        return add(text.getBytes(UTF_8));
    }

    byte[] toBytes() {
        return written.toByteArray();
    }

    static int readInt(ByteBuffer letter) {
        return Math.toIntExact(letter.getLong());
    }

    static byte[] readBytes(ByteBuffer letter) {
        byte[] bytes = new byte[readInt(letter)];
        letter.get(bytes);
        return bytes;
    }

    static String readText(ByteBuffer letter) {
        return new String(readBytes(letter), UTF_8);
    }
}
