package dev.muster.testkit.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.muster.memory.DataType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Elements of any type as their bits, in the low end of a {@code long}; the bits above them mean nothing. */
final class ElementBits {
    private ElementBits() {}

    static long read(DataType type, MemorySegment memory, long index) {
        return switch (type) {
            case INT8, UINT8 -> memory.get(JAVA_BYTE, index);
            case FP16, BF16 -> memory.getAtIndex(JAVA_SHORT_UNALIGNED, index);
            case FP32, INT32 -> memory.getAtIndex(JAVA_INT_UNALIGNED, index);
            case FP64, INT64 -> memory.getAtIndex(JAVA_LONG_UNALIGNED, index);
        };
    }

    static void write(DataType type, MemorySegment memory, long index, long bits) {
        switch (type) {
            case INT8, UINT8 -> memory.set(JAVA_BYTE, index, (byte) bits);
            case FP16, BF16 -> memory.setAtIndex(JAVA_SHORT_UNALIGNED, index, (short) bits);
            case FP32, INT32 -> memory.setAtIndex(JAVA_INT_UNALIGNED, index, (int) bits);
            case FP64, INT64 -> memory.setAtIndex(JAVA_LONG_UNALIGNED, index, bits);
        }
    }

    /** Returns the value of an integer, which also wraps a wider result into the type. */
    static long integer(DataType type, long bits) {
        return switch (type) {
            case INT8 -> (byte) bits;
            case UINT8 -> bits & 0xFF;
            case INT32 -> (int) bits;
            case INT64 -> bits;
            case FP64, FP32, FP16, BF16 -> throw new IllegalArgumentException(type + " is not an integer type");
        };
    }

    static double real(DataType type, long bits) {
        return switch (type) {
            case FP64 -> Double.longBitsToDouble(bits);
            case FP32 -> Float.intBitsToFloat((int) bits);
            case FP16 -> Float.float16ToFloat((short) bits);
            case BF16 -> Float.intBitsToFloat((int) (bits << Short.SIZE));
            case INT8, UINT8, INT32, INT64 -> throw notReal(type);
        };
    }

    /** Rounds to nearest even; for the 16-bit types by way of fp32. */
    static long bitsOf(DataType type, double value) {
        return switch (type) {
            case FP64 -> Double.doubleToLongBits(value);
            case FP32 -> Float.floatToIntBits((float) value);
            case FP16 -> Float.floatToFloat16((float) value);
            case BF16 -> upperHalf(Float.floatToIntBits((float) value));
            case INT8, UINT8, INT32, INT64 -> throw notReal(type);
        };
    }

    private static int upperHalf(int bits) {
        int kept = bits >>> Short.SIZE;
        int dropped = bits & 0xFFFF;
        return dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1) ? kept + 1 : kept;
    }

    /** Returns the largest relative error of one rounding. */
    static double roundoff(DataType type) {
        return switch (type) {
            case FP64 -> 0x1p-53;
            case FP32 -> 0x1p-24;
            case FP16 -> 0x1p-11;
            case BF16 -> 0x1p-8;
            case INT8, UINT8, INT32, INT64 -> throw notReal(type);
        };
    }

    static boolean isHalf(DataType type) {
        return type == DataType.FP16 || type == DataType.BF16;
    }

    static String show(DataType type, long[] column) {
        return Arrays.stream(column).mapToObj(bits -> show(type, bits)).toList().toString();
    }

    static String show(DataType type, long bits) {
        String value = type.isFloatingPoint() ? "" + real(type, bits) : "" + integer(type, bits);
        return "%s (0x%x)".formatted(value, bits & (-1L >>> (Long.SIZE - Byte.SIZE * type.bytes())));
    }

    private static IllegalArgumentException notReal(DataType type) {
        return new IllegalArgumentException(type + " is not a floating-point type");
    }
}
