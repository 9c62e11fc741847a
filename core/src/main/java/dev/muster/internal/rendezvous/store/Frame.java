package dev.muster.internal.rendezvous.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;

/** Builds requests or a reply, field by field. */
final class Frame {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    Frame code(byte code) {
        bytes.write(code);
        return this;
    }

    Frame int32(int number) {
        bytes.writeBytes(Protocol.allocate(Integer.BYTES).putInt(number).array());
        return this;
    }

    Frame int64(long number) {
        bytes.writeBytes(Protocol.allocate(Long.BYTES).putLong(number).array());
        return this;
    }

    Frame blob(byte[] blob) {
        int64(blob.length);
        bytes.writeBytes(blob);
        return this;
    }

    Frame text(String text) {
        return blob(text.getBytes(UTF_8));
    }

    ByteBuffer toBuffer() {
        return ByteBuffer.wrap(bytes.toByteArray());
    }
}
