package dev.muster.testkit.internal;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Buffers for tests of timing and failure, in which a block holds one byte throughout and any declared type will do.
 */
record MarkedBuffers(Device device, DataType type) {
    /** Large enough that a backend is likely to read it in place rather than send it with a flag. */
    static final int BLOCK = 8192;

    static MarkedBuffers of(Rank rank, Communicator group) {
        return new MarkedBuffers(
                rank.device(group.kind()),
                group.capabilities().types().iterator().next());
    }

    /** Returns what is gathered if each member's block is marked with its rank plus 1. */
    static int[] gatheredMarks(Communicator group) {
        return IntStream.rangeClosed(1, group.size()).toArray();
    }

    /** Allocates a buffer with a block for each mark. */
    Buffer blocks(int... marks) {
        Buffer buffer = device.allocate(type, (long) marks.length * BLOCK);
        write(buffer, marks);
        return buffer;
    }

    void write(Buffer buffer, int... marks) {
        device.copy(Buffer.wrap(image(marks)).viewAs(type), buffer);
    }

    boolean holds(Buffer buffer, int... marks) {
        byte[] found = new byte[Math.toIntExact(buffer.byteSize())];
        device.copy(buffer, Buffer.wrap(found).viewAs(type));
        return Arrays.equals(found, image(marks));
    }

    private byte[] image(int... marks) {
        int blockBytes = BLOCK * type.bytes();
        byte[] image = new byte[marks.length * blockBytes];
        for (int i = 0; i < marks.length; i++) {
            Arrays.fill(image, i * blockBytes, (i + 1) * blockBytes, (byte) marks[i]);
        }
        return image;
    }
}
