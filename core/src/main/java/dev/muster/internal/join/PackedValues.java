package dev.muster.internal.join;

import java.nio.ByteBuffer;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;

/** Many values as one: their number, where each starts and the last ends, and then their bytes. Reading is lazy. */
final class PackedValues extends AbstractList<byte[]> implements RandomAccess {
    private final byte[] packed;

    PackedValues(byte[] packed) {
        this.packed = packed;
    }

    static byte[] pack(List<byte[]> values) {
        int position = (values.size() + 2) * Integer.BYTES;
        ByteBuffer bytes = ByteBuffer.allocate(
                position + values.stream().mapToInt(value -> value.length).sum());
        bytes.putInt(values.size()).putInt(position);
        for (byte[] value : values) {
            position += value.length;
            bytes.putInt(position);
        }
        values.forEach(bytes::put);
        return bytes.array();
    }

    @Override
    public byte[] get(int index) {
        Objects.checkIndex(index, size());
        return Arrays.copyOfRange(packed, word(index + 1), word(index + 2));
    }

    @Override
    public int size() {
        return word(0);
    }

    private int word(int index) {
        return ByteBuffer.wrap(packed).getInt(index * Integer.BYTES);
    }
}
