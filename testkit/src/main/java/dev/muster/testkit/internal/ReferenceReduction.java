package dev.muster.testkit.internal;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.Arrays;

/** What a reduction should give, one element at a time, and how far from that a backend may be. */
record ReferenceReduction(DataType type, ReduceOp op, Accuracy accuracy) {
    /** What a backend's declarations promise for one type. */
    enum Accuracy {
        /** The bits of the fold in rank order. */
        EXACT,
        /** Any order, in fp32, rounded to the element's type once. */
        WIDENED,
        /** Any order, in the element's type. */
        BOUNDED;

        static Accuracy of(Capabilities declared, DataType type) {
            boolean ordered = declared.properties().contains(Property.RANK_ORDER);
            if (!ElementBits.isHalf(type)) {
                return ordered || !type.isFloatingPoint() ? EXACT : BOUNDED;
            }
            if (!declared.properties().contains(Property.FP32_ACCUMULATION)) {
                return BOUNDED;
            }
            return ordered ? EXACT : WIDENED;
        }
    }

    /** Folds the members' elements from the first to the last. */
    long reduce(long[] column) {
        if (!type.isFloatingPoint()) {
            return foldIntegers(column);
        }
        return ElementBits.bitsOf(type, foldReals(column, type != DataType.FP64));
    }

    /** Returns whether a result whose bits differ from those of {@link #reduce} is right all the same. */
    boolean tolerates(long[] column, long bits) {
        if (!type.isFloatingPoint()) {
            return false;
        }
        double actual = ElementBits.real(type, bits);
        double ideal = foldReals(column, accuracy == Accuracy.EXACT && type != DataType.FP64);
        if (Double.isNaN(ideal)) {
            return Double.isNaN(actual) || (accuracy != Accuracy.EXACT && (op == ReduceOp.MIN || op == ReduceOp.MAX));
        }
        if (accuracy == Accuracy.EXACT) {
            return false;
        }
        return actual == ideal || (Double.isFinite(ideal) && Math.abs(actual - ideal) <= bound(column, ideal));
    }

    /** Each of the n steps may round, here as in the backend; then the result is rounded to its type. */
    private double bound(long[] column, double ideal) {
        if (op == ReduceOp.MIN || op == ReduceOp.MAX) {
            return 0;
        }
        double magnitudes = Arrays.stream(column)
                .mapToDouble(bits -> Math.abs(ElementBits.real(type, bits)))
                .sum();
        double scale = op == ReduceOp.PRODUCT ? Math.abs(ideal) : magnitudes / (op == ReduceOp.SUM ? 1 : column.length);
        double step = ElementBits.roundoff(accuracy == Accuracy.WIDENED ? DataType.FP32 : type);
        return 2 * column.length * step * scale + ElementBits.roundoff(type) * Math.abs(ideal);
    }

    /** A double holds more than twice the digits of a float, so narrowing each step gives float arithmetic exactly. */
    private double foldReals(long[] column, boolean inFloat) {
        double result = ElementBits.real(type, column[0]);
        for (int member = 1; member < column.length; member++) {
            double next = ElementBits.real(type, column[member]);
            result = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
            result = inFloat ? (float) result : result;
        }
        return op == ReduceOp.AVERAGE ? result / column.length : result;
    }

    private long foldIntegers(long[] column) {
        long result = ElementBits.integer(type, column[0]);
        for (int member = 1; member < column.length; member++) {
            long next = ElementBits.integer(type, column[member]);
            result = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return op == ReduceOp.AVERAGE ? ElementBits.integer(type, result) / column.length : result;
    }
}
