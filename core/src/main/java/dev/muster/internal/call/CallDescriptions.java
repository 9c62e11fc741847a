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
 * The memory in which the checking mode sends and receives descriptions of calls. All notes have one size, so they
 * match each other whatever the calls do. A checksum tells a note that has arrived from one that is still on its way.
 *
 * <pre>
 * 0  checksum of the rest | 8  number | 16  length of the text | 17  text
 * </pre>
 */
final class CallDescriptions {
    private static final int NOTE_BYTES = 192;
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

    /** Forgets all notes, and makes room for as many new ones. */
    void reset(int notes) {
        long bytes = (long) notes * NOTE_BYTES;
        if (memory.count() < bytes) {
            memory = Buffer.wrap(Arena.ofAuto().allocate(bytes), DataType.UINT8);
        }
        memory.segment().asSlice(0, bytes).fill((byte) 0);
        used = 0;
    }

    /** Adds the sending of a note to a batch. Notes are numbered from 0 in the order added. */
    void send(Description note, int peer, Batch batch) {
        byte[] text = note.text().getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(NOTE_BYTES);
        bytes.putLong(NUMBER, note.number()).put(LENGTH, (byte) text.length).put(TEXT, text);
        bytes.putLong(0, checksum(bytes));
        slot(used).copyFrom(MemorySegment.ofBuffer(bytes));
        batch.send(memory, (long) used++ * NOTE_BYTES, NOTE_BYTES, peer);
    }

    /** Adds the receiving of a note to a batch, and returns the note's number. */
    int receive(int peer, Batch batch) {
        batch.receive(memory, (long) used * NOTE_BYTES, NOTE_BYTES, peer);
        return used++;
    }

    /** Returns a note if all of it has arrived. */
    Optional<Description> read(int index) {
        ByteBuffer bytes = ByteBuffer.wrap(slot(index).toArray(JAVA_BYTE));
        if (bytes.getLong(0) != checksum(bytes)) {
            return Optional.empty();
        }
        String text = new String(bytes.array(), TEXT, Byte.toUnsignedInt(bytes.get(LENGTH)), UTF_8);
        return Optional.of(new Description(text, bytes.getLong(NUMBER)));
    }

    private MemorySegment slot(int index) {
        return memory.segment().asSlice((long) index * NOTE_BYTES, NOTE_BYTES);
    }

    /** Never zero, which is what a slot holds before its note comes. */
    private static long checksum(ByteBuffer note) {
        CRC32 crc = new CRC32();
        crc.update(note.slice(NUMBER, NOTE_BYTES - NUMBER));
        return ~crc.getValue();
    }
}
