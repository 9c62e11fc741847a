package dev.muster.internal.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * The arithmetic of one leader in a {@link TwoLevelReduction}. The result has the bits of a single fold over all members,
 * because only the last host divides an average, and only it rounds fp16 and bf16, whose partial results are fp32.
 *
 * <p>The scratch memory is laid out in elements of the partial type, where {@code room} is the length of the longest
 * share and {@code count} that of the present one:
 *
 * <pre>
 * 0               the result
 * room            the partial result of the hosts before this one
 * room + count    the inputs of this host's m members, back to back
 * (m + 2) room    the same inputs as they arrive, if they have to be widened
 * </pre>
 */
final class PartialResults {
    private PartialResults() {}

    /** Returns whether a reduction rounds, so that its result depends on the order of the members. */
    static boolean rounds(CallShape call) {
        return call.type().isFloatingPoint() && call.reduceOp() != ReduceOp.MIN && call.reduceOp() != ReduceOp.MAX;
    }

    /** Returns the type in which partial results travel. */
    static DataType type(CallShape call) {
        return rounds(call) && call.type().bytes() < Float.BYTES ? DataType.FP32 : call.type();
    }

    /** Makes the scratch memory large enough for the whole call. */
    static void reserve(AlgorithmContext member, int hostSize, long room) {
        DataType type = type(member.shape());
        long unwidened = type == member.shape().type() ? 0 : Math.ceilDiv(hostSize * room, 2);
        var _ = member.scratch(type, (hostSize + 2) * room + unwidened);
    }

    /** Returns the buffer in which the partial result of the earlier hosts is expected, at the offset {@code room}. */
    static Buffer incoming(AlgorithmContext member) {
        return member.scratch(type(member.shape()), 0);
    }

    /** Returns where the input of a host's member is expected, in elements of the call's own type. */
    static long inputOffset(CallShape call, int hostSize, int index, long count, long room) {
        return (type(call) == call.type() ? room + count : 2L * (hostSize + 2) * room) + index * count;
    }

    /** Folds a share, and returns a buffer that starts with the result. On the last host that is of the call's type. */
    static Buffer fold(
            Call call, AlgorithmContext member, int hostSize, boolean first, boolean last, long count, long room) {
        CallShape shape = member.shape();
        Buffer partials = incoming(member);
        boolean widens = partials.type() != call.type();
        boolean averages = call.reduceOp() == ReduceOp.AVERAGE;
        if (widens) {
            widen(
                    call.type(),
                    partials.segment(),
                    inputOffset(shape, hostSize, 0, count, room),
                    room + count,
                    hostSize * count);
        }
        ReduceOp op = averages ? ReduceOp.SUM : call.reduceOp();
        call.local()
                .reduce(partials, first ? room + count : room, first ? hostSize : hostSize + 1, partials, 0, count, op);
        if (!last) {
            return partials;
        }
        if (averages) {
            divide(partials.type(), partials.segment(), count, member.size());
        }
        if (widens) {
            round(call.type(), partials.segment(), count);
        }
        return member.scratch(call.type(), 0);
    }

    private static void widen(DataType half, MemorySegment memory, long from, long to, long count) {
        for (long i = 0; i < count; i++) {
            short bits = memory.getAtIndex(JAVA_SHORT, from + i);
            float value = half == DataType.FP16 ? Float.float16ToFloat(bits) : Float.intBitsToFloat(bits << Short.SIZE);
            memory.setAtIndex(JAVA_FLOAT, to + i, value);
        }
    }

    /** Rounds in place, to nearest even. The fold has made every NaN the quiet one with no payload, which stays a NaN. */
    private static void round(DataType half, MemorySegment memory, long count) {
        for (long i = 0; i < count; i++) {
            float value = memory.getAtIndex(JAVA_FLOAT, i);
            int bits = Float.floatToRawIntBits(value);
            short rounded = half == DataType.FP16
                    ? Float.floatToFloat16(value)
                    : (short) ((bits + 0x7FFF + ((bits >>> Short.SIZE) & 1)) >>> Short.SIZE);
            memory.setAtIndex(JAVA_SHORT, i, rounded);
        }
    }

    private static void divide(DataType type, MemorySegment sums, long count, int n) {
        for (long i = 0; i < count; i++) {
            switch (type) {
                case FP64 -> sums.setAtIndex(JAVA_DOUBLE, i, sums.getAtIndex(JAVA_DOUBLE, i) / n);
                case FP32 -> sums.setAtIndex(JAVA_FLOAT, i, sums.getAtIndex(JAVA_FLOAT, i) / n);
                case INT64 -> sums.setAtIndex(JAVA_LONG, i, sums.getAtIndex(JAVA_LONG, i) / n);
                case INT32 -> sums.setAtIndex(JAVA_INT, i, sums.getAtIndex(JAVA_INT, i) / n);
                case INT8 -> sums.set(JAVA_BYTE, i, (byte) (sums.get(JAVA_BYTE, i) / n));
                case UINT8 -> sums.set(JAVA_BYTE, i, (byte) (Byte.toUnsignedInt(sums.get(JAVA_BYTE, i)) / n));
                case FP16, BF16 -> throw new AssertionError("sums of " + type + " are kept in fp32");
            }
        }
    }
}
