package dev.muster.internal.call;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.zip.CRC32;

/**
 * The memory in which the checking mode sends and receives descriptions of calls. All have one size, so they match each
 * other whatever the calls do. A checksum tells one that has arrived from one that is still on its way.
 *
 * <pre>
 * 0  checksum of the rest | 8  number | 16  length of the text | 17  text
 * </pre>
 */
final class CallDescriptions {
    private static final int SLOT_BYTES = 192;
    private static final int NUMBER = 8;
    private static final int LENGTH = 16;
    private static final int TEXT = 17;
    private static final int ABRIDGED_LENGTH = 40;

    private Buffer memory = Buffer.wrap(MemorySegment.NULL, DataType.UINT8);
    private int used;

    /** A line of text, and a number whose meaning the text's reader knows. */
    record Description(String text, long number) {}

    /** Cuts a text that could fill a description. */
    static String abridge(String text) {
        return text.length() <= ABRIDGED_LENGTH ? text : text.substring(0, ABRIDGED_LENGTH) + "...";
    }

    /** Forgets all descriptions, and makes room for as many new ones. */
    void reset(int descriptions) {
        long bytes = (long) descriptions * SLOT_BYTES;
        if (memory.count() < bytes) {
            memory = Buffer.wrap(Arena.ofAuto().allocate(bytes), DataType.UINT8);
        }
        memory.segment().asSlice(0, bytes).fill((byte) 0);
        used = 0;
    }

    /** Adds the sending of a description to a batch. They are numbered from 0 in the order added. */
    void send(Description description, int peer, Batch batch) {
        byte[] text = description.text().getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(SLOT_BYTES);
        bytes.putLong(NUMBER, description.number())
                .put(LENGTH, (byte) text.length)
                .put(TEXT, text);
        bytes.putLong(0, checksum(bytes));
        slot(used).copyFrom(MemorySegment.ofBuffer(bytes));
        batch.send(memory, (long) used++ * SLOT_BYTES, SLOT_BYTES, peer);
    }

    /** Adds the receiving of a description to a batch, and returns its number. */
    int receive(int peer, Batch batch) {
        batch.receive(memory, (long) used * SLOT_BYTES, SLOT_BYTES, peer);
        return used++;
    }

    /** Returns a description if all of it has arrived. */
    Optional<Description> read(int index) {
        ByteBuffer bytes = ByteBuffer.wrap(slot(index).toArray(JAVA_BYTE));
        if (bytes.getLong(0) != checksum(bytes)) {
            return Optional.empty();
        }
        String text = new String(bytes.array(), TEXT, Byte.toUnsignedInt(bytes.get(LENGTH)), UTF_8);
        return Optional.of(new Description(text, bytes.getLong(NUMBER)));
    }

    private MemorySegment slot(int index) {
        return memory.segment().asSlice((long) index * SLOT_BYTES, SLOT_BYTES);
    }

    /** Never zero, which is what a slot holds before its description comes. */
    private static long checksum(ByteBuffer description) {
        CRC32 crc = new CRC32();
        crc.update(description.slice(NUMBER, SLOT_BYTES - NUMBER));
        return ~crc.getValue();
    }
}
