package dev.muster.cli.internal.bench;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.SplittableRandom;

/**
 * Inputs that differ by rank and position, and their reduction. No partial result is ever rounded, so every order of
 * reducing gives the same bits and a check needs no tolerance: integers wrap, and floating-point inputs are whole
 * numbers small enough for their type.
 */
record ExactValues(DataType type, ReduceOp op, int ranks, long seed) {
    /** With more terms than this, a sum that is exact in bf16 would leave each too few values; others are 0. */
    private static final int MOST_TERMS = 32;

    /** So many factors of at most 4 have a product that is exact in bf16; others are 1 or -1. */
    private static final int MOST_FACTORS = 4;

    ElementPattern ofRank(int rank) {
        return new ElementPattern(
                type.bytes(),
                position -> type.isFloatingPoint() ? bits(real(rank, position)) : integer(rank, position));
    }

    ElementPattern reduced() {
        return new ElementPattern(
                type.bytes(),
                position -> type.isFloatingPoint() ? bits(reducedReal(position)) : reducedInteger(position));
    }

    private long noise(int rank, int position) {
        return new SplittableRandom((seed * ranks + rank) * ElementPattern.PERIOD + position).nextLong();
    }

    /** Factors are odd, since a product of even ones soon wraps to 0. */
    private long integer(int rank, int position) {
        return wrap(noise(rank, position) | (op == ReduceOp.PRODUCT ? 1 : 0));
    }

    private long reducedInteger(int position) {
        long result = integer(0, position);
        for (int rank = 1; rank < ranks; rank++) {
            long next = integer(rank, position);
            result = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return op == ReduceOp.AVERAGE ? wrap(result) / ranks : result;
    }

    private long wrap(long value) {
        int unused = Long.SIZE - type.bytes() * Byte.SIZE;
        return type == DataType.UINT8 ? value << unused >>> unused : value << unused >> unused;
    }

    private double real(int rank, int position) {
        long largest = switch (op) {
            case SUM, AVERAGE ->
                takesPart(rank, position, MOST_TERMS) ? largestExact() / Math.min(ranks, MOST_TERMS) : 0;
            case PRODUCT -> takesPart(rank, position, MOST_FACTORS) ? 4 : 1;
            case MIN, MAX -> largestExact();
        };
        if (largest == 0) {
            return 0;
        }
        long noise = noise(rank, position);
        return Math.copySign((double) (1 + Math.floorMod(noise, largest)), (double) noise);
    }

    private boolean takesPart(int rank, int position, int most) {
        return (rank + position) % ranks < most;
    }

    /** Every whole number up to this is exact. */
    private long largestExact() {
        return switch (type) {
            case BF16 -> 1L << 8;
            case FP16 -> 1L << 11;
            case FP32 -> 1L << Float.PRECISION;
            default -> 1L << Double.PRECISION;
        };
    }

    private double reducedReal(int position) {
        double result = real(0, position);
        for (int rank = 1; rank < ranks; rank++) {
            double next = real(rank, position);
            result = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return op == ReduceOp.AVERAGE ? result / ranks : result;
    }

    /** Rounds to nearest even, which only an average needs. */
    private long bits(double value) {
        int single = Float.floatToRawIntBits((float) value);
        return switch (type) {
            case BF16 -> (single + 0x7FFF + ((single >>> 16) & 1)) >>> 16;
            case FP16 -> Float.floatToFloat16((float) value);
            case FP32 -> single;
            default -> Double.doubleToRawLongBits(value);
        };
    }
}
