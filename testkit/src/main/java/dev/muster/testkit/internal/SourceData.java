package dev.muster.testkit.internal;

import dev.muster.memory.DataType;
import java.lang.foreign.MemorySegment;
import java.util.function.LongUnaryOperator;

/**
 * What the members' sources hold: a function of member and position.
 *
 * <p>It repeats along a buffer, so that megabytes are made and checked at the speed of a copy. The period is a prime,
 * which divides no piece size that a backend would choose, so a misplaced piece still shows.
 */
record SourceData(Distribution distribution, DataType type, int members, long salt) {
    private static final int PERIOD = 251;

    /** The floating-point values to choose from. Integers always span their type, and so overflow. */
    enum Distribution {
        /** Anything: subnormals, NaN with payloads, and sums that overflow in one order but not in another. */
        UNRESTRICTED,
        /** Magnitudes from 1/2 to 2, with zeros, infinities and NaN: only rounding depends on the order. */
        MODERATE,
        /** A large number, 1, and the large number negated, in turn: the order decides whether the 1 survives. */
        CANCELLING,
        /** Ones, and on one member a number so large that adding a single 1 in its own type is lost. */
        ABSORBING
    }

    /** Fills memory with the elements of a periodic function, from a position on. */
    void fill(MemorySegment memory, long position, LongUnaryOperator function) {
        long count = Math.min(PERIOD, memory.byteSize() / type.bytes());
        for (long i = 0; i < count; i++) {
            ElementBits.write(type, memory, i, function.applyAsLong(position + i));
        }
        for (long done = count * type.bytes(); done < memory.byteSize(); done *= 2) {
            MemorySegment.copy(memory, 0, memory, done, Math.min(done, memory.byteSize() - done));
        }
    }

    /** Returns every member's element at a position. */
    long[] column(long position) {
        long[] column = new long[members];
        for (int member = 0; member < members; member++) {
            column[member] = element(member, position);
        }
        return column;
    }

    long element(int member, long position) {
        long phase = position % PERIOD;
        // All members agree on a column's style, so that one NaN among nine does not hide most of the arithmetic.
        long column = scramble(salt + phase);
        int style = (int) (column & 7);
        long noise = scramble(column + member + 1);
        if (!type.isFloatingPoint()) {
            return integer(style, noise);
        }
        int turn = (int) ((member + phase) % members);
        return switch (distribution) {
            case UNRESTRICTED -> style == 7 ? noise : ElementBits.bitsOf(type, real(style, noise, 12));
            case MODERATE -> ElementBits.bitsOf(type, real(style, noise, 2));
            case CANCELLING -> ElementBits.bitsOf(type, cancelling(turn));
            case ABSORBING -> ElementBits.bitsOf(type, turn == 0 ? 1 / ElementBits.roundoff(type) : 1);
        };
    }

    private long integer(int style, long noise) {
        long signBit = 1L << (Byte.SIZE * type.bytes() - 1);
        return switch (style) {
            case 0 -> signBit - (noise & 1);
            case 1 -> noise % 4;
            // A product of many even numbers wraps to zero.
            case 2, 3, 4 -> noise | 1;
            default -> noise;
        };
    }

    private static double real(int style, long noise, int binades) {
        double sign = noise < 0 ? -1 : 1;
        double fraction = 1 + (noise << 1 >>> 12) * 0x1p-52;
        double ordinary = sign * Math.scalb(fraction, (int) (noise & 0xFF) % binades - binades / 2);
        if (style == 0) {
            return sign * 0.0;
        }
        return switch (style == 1 ? (int) (noise >> 8) & 7 : -1) {
            case 0 -> Double.NaN;
            case 1, 2 -> sign * Double.POSITIVE_INFINITY;
            case 3 -> sign * 0.0;
            default -> ordinary;
        };
    }

    private double cancelling(int turn) {
        double large = type == DataType.FP64 ? 1e17 : 1e8;
        return switch (turn % 3) {
            case 0 -> large;
            case 1 -> 1;
            default -> -large;
        };
    }

    /** The finaliser of SplitMix64. */
    static long scramble(long value) {
        long mixed = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
        mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
        return mixed ^ (mixed >>> 31);
    }
}
