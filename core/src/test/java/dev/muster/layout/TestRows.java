package dev.muster.layout;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/** Makes and reads one rank's buffers of any floating-point type and kind. Values must be exact in the type. */
record TestRows(Rank rank, MemoryKind kind, DataType type) {
    static final int HIDDEN = 3;

    Buffer of(double... values) {
        Buffer host = host(values.length);
        MemorySegment memory = host.segment();
        for (int i = 0; i < values.length; i++) {
            float value = (float) values[i];
            switch (type) {
                case FP64 -> memory.setAtIndex(JAVA_DOUBLE_UNALIGNED, i, values[i]);
                case FP32 -> memory.setAtIndex(JAVA_FLOAT_UNALIGNED, i, value);
                case FP16 -> memory.setAtIndex(JAVA_SHORT_UNALIGNED, i, Float.floatToFloat16(value));
                default -> memory.setAtIndex(JAVA_SHORT_UNALIGNED, i, (short) (Float.floatToIntBits(value) >> 16));
            }
        }
        Buffer buffer = rank.allocate(kind, type, values.length);
        rank.device(kind).copy(host, buffer);
        return buffer;
    }

    /** Returns a destination full of NaN. */
    Buffer blank(int rows) {
        return of(IntStream.range(0, rows * HIDDEN).mapToDouble(_ -> Double.NaN).toArray());
    }

    double[] read(Buffer buffer) {
        Buffer host = host((int) buffer.count());
        rank.device(kind).copy(buffer, host);
        MemorySegment memory = host.segment();
        return IntStream.range(0, (int) buffer.count())
                .mapToDouble(i -> switch (type) {
                    case FP64 -> memory.getAtIndex(JAVA_DOUBLE_UNALIGNED, i);
                    case FP32 -> memory.getAtIndex(JAVA_FLOAT_UNALIGNED, i);
                    case FP16 -> Float.float16ToFloat(memory.getAtIndex(JAVA_SHORT_UNALIGNED, i));
                    default -> Float.intBitsToFloat(memory.getAtIndex(JAVA_SHORT_UNALIGNED, i) << 16);
                })
                .toArray();
    }

    private Buffer host(int count) {
        return Buffer.wrap(MemorySegment.ofArray(new byte[count * type.bytes()]), type);
    }
}
