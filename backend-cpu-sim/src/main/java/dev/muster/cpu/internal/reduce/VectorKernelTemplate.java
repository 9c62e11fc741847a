package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.NE;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.LongVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template of every {@link ReduceKernel}. It is never loaded as it stands: {@link KernelCache} defines a copy for
 * each {@link KernelSpec}. The Vector API is fast only where species and operator are constants, and in a copy they
 * are; each copy also has a profile and compiled code of its own, so using one step cannot slow another.
 *
 * <p>Three rules hold here:
 *
 * <ul>
 *   <li>No method takes or returns a vector. The compiler stops inlining in methods as large as these become, and would
 *       allocate every such vector.
 *   <li>The method of each loop casts its segments to their constant classes. Otherwise the compiler goes by profiles
 *       inside the JDK, which the whole JVM shares, as {@code Segments} explains.
 *   <li>There are no lambdas or nested classes, which would belong to the template and not to the copy.
 * </ul>
 */
final class VectorKernelTemplate {
    private static final KernelSpec SPEC = ClassTemplate.valueOf(MethodHandles.lookup(), KernelSpec.class);
    private static final DataType TYPE = SPEC.type();
    private static final ReduceOp OP = SPEC.op();
    private static final boolean FLOATING = TYPE.isFloatingPoint();
    private static final int WIDTH = TYPE.bytes();
    private static final boolean FIRST = SPEC.first();
    private static final boolean LAST = SPEC.last();
    private static final Class<? extends MemorySegment> LEFT = HeapOperands.classOf(SPEC, HeapOperands.LEFT);
    private static final Class<? extends MemorySegment> RIGHT = HeapOperands.classOf(SPEC, HeapOperands.RIGHT);
    private static final Class<? extends MemorySegment> RESULT = HeapOperands.classOf(SPEC, HeapOperands.RESULT);

    private static final boolean DIVIDES = LAST && OP == ReduceOp.AVERAGE;

    private static final VectorOperators.Binary OPERATOR = switch (OP) {
        case SUM, AVERAGE -> VectorOperators.ADD;
        case PRODUCT -> VectorOperators.MUL;
        case MIN -> TYPE == DataType.UINT8 ? VectorOperators.UMIN : VectorOperators.MIN;
        case MAX -> TYPE == DataType.UINT8 ? VectorOperators.UMAX : VectorOperators.MAX;
    };
    private static final int VECTOR_BYTES = VectorSupport.vectorBytes();
    private static final VectorShape SHAPE = VectorShape.forBitSize(VECTOR_BYTES * Byte.SIZE);
    private static final VectorSpecies<?> SPECIES = switch (TYPE) {
        case FP64 -> SHAPE.withLanes(double.class);
        case FP32 -> SHAPE.withLanes(float.class);
        case FP16 -> SHAPE.withLanes(short.class);
        case BF16, INT32 -> SHAPE.withLanes(int.class);
        case INT8, UINT8 -> SHAPE.withLanes(byte.class);
        case INT64 -> SHAPE.withLanes(long.class);
    };
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();

    private static final int UPPER_HALF = 0xFFFF0000;
    private static final long FP64_INFINITY = Double.doubleToLongBits(Double.POSITIVE_INFINITY);
    private static final long FP64_NAN = Double.doubleToLongBits(Double.NaN);
    private static final short FP16_INFINITY = 0x7C00;
    private static final short FP16_NAN = 0x7E00;

    private VectorKernelTemplate() {}

    /** See {@link ReduceKernel#combine}. */
    static void combine(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            int bytes,
            int parts,
            KernelScratch scratch) {
        int whole = bytes & -VECTOR_BYTES;
        if (whole != 0) {
            combineVectors(left, leftAt, right, rightAt, result, resultAt, whole, parts, scratch);
        }
        if (FIRST && LAST && whole != bytes) {
            combineElements(left, leftAt + whole, right, rightAt + whole, result, resultAt + whole, bytes - whole);
        }
    }

    /** Combines the elements of two parts that fill no vector, one by one. */
    private static void combineElements(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            int bytes) {
        MemorySegment from = LEFT.cast(left);
        MemorySegment with = RIGHT.cast(right);
        MemorySegment to = RESULT.cast(result);
        // The compiler cannot count the turns of a loop that ends on equality, and so spends nothing on hoisting its
        // checks.
        for (long at = 0; at != bytes; at += WIDTH) {
            if (WIDTH == Long.BYTES) {
                to.set(
                        JAVA_LONG_UNALIGNED,
                        resultAt + at,
                        combineBits(
                                from.get(JAVA_LONG_UNALIGNED, leftAt + at),
                                with.get(JAVA_LONG_UNALIGNED, rightAt + at)));
            } else if (WIDTH == Integer.BYTES) {
                to.set(JAVA_INT_UNALIGNED, resultAt + at, (int) combineBits(
                        from.get(JAVA_INT_UNALIGNED, leftAt + at), with.get(JAVA_INT_UNALIGNED, rightAt + at)));
            } else if (WIDTH == Short.BYTES) {
                to.set(JAVA_SHORT_UNALIGNED, resultAt + at, (short) combineBits(
                        from.get(JAVA_SHORT_UNALIGNED, leftAt + at), with.get(JAVA_SHORT_UNALIGNED, rightAt + at)));
            } else {
                long kept = TYPE == DataType.UINT8 ? 0xFF : -1;
                to.set(JAVA_BYTE, resultAt + at, (byte)
                        combineBits(from.get(JAVA_BYTE, leftAt + at) & kept, with.get(JAVA_BYTE, rightAt + at) & kept));
            }
        }
    }

    /** Returns the final result of two elements. The conversions to bits make every NaN the canonical one. */
    private static long combineBits(long a, long b) {
        if (TYPE == DataType.FP64) {
            double x = Double.longBitsToDouble(a);
            double y = Double.longBitsToDouble(b);
            double value = OP == ReduceOp.MIN
                    ? Math.min(x, y)
                    : OP == ReduceOp.MAX ? Math.max(x, y) : OP == ReduceOp.PRODUCT ? x * y : x + y;
            return Double.doubleToLongBits(DIVIDES ? value / 2 : value);
        }
        if (!FLOATING) {
            return OP == ReduceOp.MIN
                    ? Math.min(a, b)
                    : OP == ReduceOp.MAX ? Math.max(a, b) : OP == ReduceOp.PRODUCT ? a * b : a + b;
        }
        float value = apply(widen(a), widen(b));
        int bits = Float.floatToIntBits(DIVIDES ? value / 2 : value);
        return TYPE == DataType.FP32
                ? bits
                : TYPE == DataType.FP16
                        ? Float.floatToFloat16(Float.intBitsToFloat(bits))
                        : FloatAccumulator.roundToBf16(bits) >>> Short.SIZE;
    }

    private static float widen(long bits) {
        return TYPE == DataType.FP16
                ? Float.float16ToFloat((short) bits)
                : Float.intBitsToFloat(TYPE == DataType.BF16 ? (int) bits << Short.SIZE : (int) bits);
    }

    private static void combineVectors(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            int bytes,
            int parts,
            KernelScratch scratch) {
        if (TYPE == DataType.FP16) {
            combineFp16(
                    left,
                    leftAt,
                    right,
                    rightAt,
                    bytes / Short.BYTES,
                    parts,
                    scratch.runningFloats(),
                    scratch.halves());
            if (LAST) {
                storeFp16(scratch.halves(), result, resultAt, bytes / Short.BYTES);
            }
            return;
        }
        MemorySegment from = FIRST ? left : scratch.running();
        MemorySegment to = LAST ? result : scratch.running();
        long fromAt = FIRST ? leftAt : 0;
        long toAt = LAST ? resultAt : 0;
        if (TYPE == DataType.BF16) {
            combineBf16(from, fromAt, right, rightAt, to, toAt, bytes, parts);
        } else {
            combineLanes(from, fromAt, right, rightAt, to, toAt, bytes, parts);
        }
    }

    /** Serves the types that vectors have lanes of. */
    private static <E> void combineLanes(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            int bytes,
            int parts) {
        @SuppressWarnings("unchecked") // E only names the wildcard; as a parameter the species would not be a constant.
        VectorSpecies<E> species = (VectorSpecies<E>) SPECIES;
        MemorySegment from = LEFT.cast(left);
        MemorySegment with = RIGHT.cast(right);
        MemorySegment to = RESULT.cast(result);
        for (int i = 0; i < bytes; i += VECTOR_BYTES) {
            Vector<E> lanes = species.fromMemorySegment(from, leftAt + i, ORDER)
                    .lanewise(OPERATOR, species.fromMemorySegment(with, rightAt + i, ORDER));
            if (LAST && TYPE == DataType.FP32) {
                FloatVector floats = DIVIDES ? ((FloatVector) lanes).div((float) parts) : (FloatVector) lanes;
                floats.blend(Float.NaN, floats.compare(NE, floats)).intoMemorySegment(to, resultAt + i, ORDER);
            } else if (LAST && TYPE == DataType.FP64) {
                DoubleVector doubles = DIVIDES ? ((DoubleVector) lanes).div(parts) : (DoubleVector) lanes;
                // A mask of two lanes is not compiled on x86-64, so the sign of a difference marks the NaNs instead.
                LongVector bits = doubles.reinterpretAsLongs();
                LongVector nans = bits.broadcast(FP64_INFINITY)
                        .sub(bits.and(Long.MAX_VALUE))
                        .lanewise(ASHR, Long.SIZE - 1);
                bits.bitwiseBlend(FP64_NAN, nans).intoMemorySegment(to, resultAt + i, ORDER);
            } else {
                lanes.intoMemorySegment(to, resultAt + i, ORDER);
            }
        }
    }

    /**
     * Each int lane holds two elements, which a mask and a shift turn into floats without crossing lanes. The running
     * results of the upper elements lie one block before those of the lower.
     */
    private static void combineBf16(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment result,
            long resultAt,
            int bytes,
            int parts) {
        MemorySegment from = LEFT.cast(left);
        MemorySegment with = RIGHT.cast(right);
        MemorySegment to = RESULT.cast(result);
        for (int i = 0; i < bytes; i += VECTOR_BYTES) {
            IntVector a = (IntVector) SPECIES.fromMemorySegment(from, leftAt + i, ORDER);
            IntVector b = (IntVector) SPECIES.fromMemorySegment(with, rightAt + i, ORDER);
            IntVector upperA = FIRST ? a.and(UPPER_HALF) : a;
            IntVector lowerA = FIRST
                    ? a.lanewise(LSHL, Short.SIZE)
                    : (IntVector) SPECIES.fromMemorySegment(from, leftAt + KernelScratch.BLOCK_BYTES + i, ORDER);
            FloatVector upper = upperA.reinterpretAsFloats()
                    .lanewise(OPERATOR, b.and(UPPER_HALF).reinterpretAsFloats());
            FloatVector lower = lowerA.reinterpretAsFloats()
                    .lanewise(OPERATOR, b.lanewise(LSHL, Short.SIZE).reinterpretAsFloats());
            if (DIVIDES) {
                upper = upper.div((float) parts);
                lower = lower.div((float) parts);
            }
            if (LAST) {
                // Rounds as FloatAccumulator.roundToBf16 does.
                IntVector upperBits =
                        upper.blend(Float.NaN, upper.compare(NE, upper)).reinterpretAsInts();
                IntVector lowerBits =
                        lower.blend(Float.NaN, lower.compare(NE, lower)).reinterpretAsInts();
                upperBits = upperBits
                        .add(0x7FFF)
                        .add(upperBits.lanewise(LSHR, Short.SIZE).and(1));
                lowerBits = lowerBits
                        .add(0x7FFF)
                        .add(lowerBits.lanewise(LSHR, Short.SIZE).and(1));
                upperBits
                        .and(UPPER_HALF)
                        .or(lowerBits.lanewise(LSHR, Short.SIZE))
                        .intoMemorySegment(to, resultAt + i, ORDER);
            } else {
                upper.intoMemorySegment(to, resultAt + i, ORDER);
                lower.intoMemorySegment(to, resultAt + KernelScratch.BLOCK_BYTES + i, ORDER);
            }
        }
    }

    /**
     * The Vector API cannot convert fp16, but the compiler turns this loop into the processor's vector conversions. It
     * does so only if the loop writes to arrays, which cannot overlap the segments that it reads.
     */
    private static void combineFp16(
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            int count,
            int parts,
            float[] running,
            short[] rounded) {
        MemorySegment from = LEFT.cast(left);
        MemorySegment with = RIGHT.cast(right);
        for (int i = 0; i < count; i++) {
            long at = (long) i * Short.BYTES;
            float a = FIRST ? Float.float16ToFloat(from.get(JAVA_SHORT_UNALIGNED, leftAt + at)) : running[i];
            float b = Float.float16ToFloat(with.get(JAVA_SHORT_UNALIGNED, rightAt + at));
            float value = apply(a, b);
            if (LAST) {
                rounded[i] = Float.floatToFloat16(DIVIDES ? value / parts : value);
            } else {
                running[i] = value;
            }
        }
    }

    private static float apply(float a, float b) {
        return OP == ReduceOp.MIN
                ? Math.min(a, b)
                : OP == ReduceOp.MAX ? Math.max(a, b) : OP == ReduceOp.PRODUCT ? a * b : a + b;
    }

    private static void storeFp16(short[] rounded, MemorySegment result, long resultAt, int count) {
        MemorySegment to = RESULT.cast(result);
        VectorSpecies<Short> species = SPECIES.check(short.class);
        for (int i = 0; i < count; i += species.length()) {
            ShortVector halves = ShortVector.fromArray(species, rounded, i);
            halves.blend(FP16_NAN, halves.and(Short.MAX_VALUE).compare(GT, FP16_INFINITY))
                    .intoMemorySegment(to, resultAt + (long) i * Short.BYTES, ORDER);
        }
    }
}
