package dev.muster.internal.rendezvous.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;

/** Builds requests or a reply, field by field. */
final class StoreMessage {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    StoreMessage code(byte code) {
        bytes.write(code);
        return this;
    }

    StoreMessage int32(int number) {
        bytes.writeBytes(StoreProtocol.allocate(Integer.BYTES).putInt(number).array());
        return this;
    }

    StoreMessage int64(long number) {
        bytes.writeBytes(StoreProtocol.allocate(Long.BYTES).putLong(number).array());
        return this;
    }

    StoreMessage blob(byte[] blob) {
        int64(blob.length);
        bytes.writeBytes(blob);
        return this;
    }

    StoreMessage text(String text) {
        return blob(text.getBytes(UTF_8));
    }

    ByteBuffer toBuffer() {
        return ByteBuffer.wrap(bytes.toByteArray());
    }
}
