package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static org.assertj.core.api.Assertions.fail;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.random.RandomGenerator;

/**
 * One reduction with its inputs at odd addresses, and the memory that {@link ExpectedReduction} says it leaves. The whole
 * memory is compared, so a write to a source or past either end of the destination is found too.
 */
final class ReductionCase {
    /** The destination that is none of the parts. */
    static final int APART = -1;

    private static final int GAP = 67;
    private static final double[] SPECIAL = {
        0.0, -0.0, 1, -1, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN
    };

    /** Gives the bits of an input element. */
    interface Elements {
        long at(int part, int index);
    }

    private final DataType type;
    private final ReduceOp op;
    private final int count;
    private final long[] offsets;
    private final long destination;
    private final MemorySegment before;
    private final MemorySegment expected;
    private final MemorySegment memory;

    ReductionCase(DataType type, ReduceOp op, int parts, int count, int destinationPart, Elements elements) {
        this.type = type;
        this.op = op;
        this.count = count;
        long stride = (long) count * type.bytes() + GAP;
        offsets = new long[parts];
        Arrays.setAll(offsets, part -> GAP + part * stride);
        destination = destinationPart == APART ? GAP + parts * stride : offsets[destinationPart];
        long size = GAP + (parts + 1) * stride;
        Arena arena = Arena.ofAuto();
        before = arena.allocate(size).fill((byte) 0x5A);
        expected = arena.allocate(size).copyFrom(before);
        memory = arena.allocate(size);

        long[] column = new long[parts];
        for (int index = 0; index < count; index++) {
            for (int part = 0; part < parts; part++) {
                column[part] = elements.at(part, index);
                put(before, offsets[part], index, column[part]);
                put(expected, offsets[part], index, column[part]);
            }
            put(expected, destination, index, ExpectedReduction.reduce(type, op, column));
        }
    }

    /** Mixes numbers of like size, whose result depends on order and rounding, with every kind of awkward one. */
    static Elements mixed(DataType type, RandomGenerator random) {
        if (!type.isFloatingPoint()) {
            return (_, _) -> random.nextLong();
        }
        return (_, _) -> switch (random.nextInt(12)) {
            case 0 -> random.nextLong();
            case 1 -> ExpectedReduction.encode(type, SPECIAL[random.nextInt(SPECIAL.length)]);
            case 2 -> random.nextLong(100); // subnormal
            case 3 -> ~random.nextLong(50); // a negative NaN with a payload
            default -> ExpectedReduction.encode(type, random.nextGaussian());
        };
    }

    void check(Reducer reducer) {
        // As in a collective, the arrays are longer than the number of parts.
        MemorySegment[] sources = new MemorySegment[offsets.length + 1];
        Arrays.fill(sources, 0, offsets.length, memory.copyFrom(before));
        long bytes = (long) count * type.bytes();
        reducer.reduce(
                type, op, sources, Arrays.copyOf(offsets, sources.length), offsets.length, memory, destination, bytes);
        checkMemory(reducer);
    }

    private void checkMemory(Reducer reducer) {
        long at = memory.mismatch(expected);
        if (at >= 0) {
            fail(
                    "%s, %s %s of %d parts of %d: byte %d of the destination is %02x, not %02x",
                    reducer.getClass().getSimpleName(),
                    type,
                    op,
                    offsets.length,
                    count,
                    at - destination,
                    memory.get(JAVA_BYTE, at),
                    expected.get(JAVA_BYTE, at));
        }
    }

    private void put(MemorySegment segment, long offset, int index, long bits) {
        long at = offset + (long) index * type.bytes();
        switch (type.bytes()) {
            case Byte.BYTES -> segment.set(JAVA_BYTE, at, (byte) bits);
            case Short.BYTES -> segment.set(JAVA_SHORT_UNALIGNED, at, (short) bits);
            case Integer.BYTES -> segment.set(JAVA_INT_UNALIGNED, at, (int) bits);
            default -> segment.set(JAVA_LONG_UNALIGNED, at, bits);
        }
    }
}
