package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/** The specification, for one element at a time. Elements are their bits, in the low end of a long. */
final class ExpectedReduction {
    private ExpectedReduction() {}

    static long reduce(DataType type, ReduceOp op, long[] parts) {
        if (parts.length == 1) {
            return parts[0];
        }
        long bits = type.isFloatingPoint() ? reduceFloats(type, op, parts) : reduceIntegers(type, op, parts);
        return bits & (-1L >>> (Long.SIZE - Byte.SIZE * type.bytes()));
    }

    /** Returns the bits of the element nearest to {@code value}. */
    static long encode(DataType type, double value) {
        return switch (type) {
            case FP64 -> Double.doubleToLongBits(value);
            case FP32 -> Integer.toUnsignedLong(Float.floatToIntBits((float) value));
            case FP16 -> Double.isNaN(value) ? 0x7E00 : Short.toUnsignedLong(Float.floatToFloat16((float) value));
            case BF16 -> Float.floatToIntBits(nearestBf16((float) value)) >>> 16;
            default -> throw new IllegalArgumentException(type + " is not floating-point");
        };
    }

    private static float nearestBf16(float value) {
        double unit = Math.ulp(value) * 0x1p16;
        return Float.isFinite(value) ? (float) (Math.rint(value / unit) * unit) : value;
    }

    private static double decode(DataType type, long bits) {
        return switch (type) {
            case FP64 -> Double.longBitsToDouble(bits);
            case FP32 -> Float.intBitsToFloat((int) bits);
            case FP16 -> Float.float16ToFloat((short) bits);
            case BF16 -> Float.intBitsToFloat((int) bits << 16);
            default -> throw new IllegalArgumentException(type + " is not floating-point");
        };
    }

    /** A double has more than twice a float's digits, so rounding its result gives that of float arithmetic. */
    private static long reduceFloats(DataType type, ReduceOp op, long[] parts) {
        double result = decode(type, parts[0]);
        for (int part = 1; part < parts.length; part++) {
            double next = decode(type, parts[part]);
            double wide = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
            result = type == DataType.FP64 ? wide : (float) wide;
        }
        return encode(type, op == ReduceOp.AVERAGE ? result / parts.length : result);
    }

    private static long reduceIntegers(DataType type, ReduceOp op, long[] parts) {
        long result = wrap(type, parts[0]);
        for (int part = 1; part < parts.length; part++) {
            long next = wrap(type, parts[part]);
            long exact = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
            result = wrap(type, exact);
        }
        return op == ReduceOp.AVERAGE ? result / parts.length : result;
    }

    private static long wrap(DataType type, long bits) {
        int unused = Long.SIZE - Byte.SIZE * type.bytes();
        return type == DataType.UINT8 ? bits << unused >>> unused : bits << unused >> unused;
    }
}
