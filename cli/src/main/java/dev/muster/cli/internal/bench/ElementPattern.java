package dev.muster.cli.internal.bench;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.function.IntToLongFunction;

/**
 * An endless run of elements that repeats, so that a large buffer is written and compared at the speed of a copy.
 *
 * @param width the bytes in an element
 * @param bits the element at each position within the period
 */
record ElementPattern(int width, IntToLongFunction bits) {
    /** A prime, so that data which is off by whole lanes, pieces or pages does not pass for right. */
    static final int PERIOD = 8191;

    ElementPattern from(long position) {
        return new ElementPattern(width, index -> bits.applyAsLong((int) ((position + index) % PERIOD)));
    }

    /** Returns elements that differ from these everywhere. */
    ElementPattern inverted() {
        return new ElementPattern(width, index -> ~bits.applyAsLong(index));
    }

    void write(MemorySegment memory) {
        MemorySegment period = period(memory);
        for (long at = 0; at < memory.byteSize(); at += period.byteSize()) {
            MemorySegment.copy(period, 0, memory, at, Math.min(period.byteSize(), memory.byteSize() - at));
        }
    }

    long countDifferences(MemorySegment memory) {
        MemorySegment period = period(memory);
        long differences = 0;
        for (long start = 0; start < memory.byteSize(); start += period.byteSize()) {
            long length = Math.min(period.byteSize(), memory.byteSize() - start);
            long at = 0;
            long mismatch;
            while ((mismatch = MemorySegment.mismatch(period, at, length, memory, start + at, start + length)) >= 0) {
                differences++;
                at += (mismatch / width + 1) * width;
            }
        }
        return differences;
    }

    /** Returns the first period, or as much of it as the memory holds. */
    private MemorySegment period(MemorySegment memory) {
        int count = (int) Math.min(PERIOD, memory.byteSize() / width);
        MemorySegment period = MemorySegment.ofArray(new byte[count * width]);
        for (int index = 0; index < count; index++) {
            long element = bits.applyAsLong(index);
            switch (width) {
                case Byte.BYTES -> period.setAtIndex(JAVA_BYTE, index, (byte) element);
                case Short.BYTES -> period.setAtIndex(JAVA_SHORT_UNALIGNED, index, (short) element);
                case Integer.BYTES -> period.setAtIndex(JAVA_INT_UNALIGNED, index, (int) element);
                default -> period.setAtIndex(JAVA_LONG_UNALIGNED, index, element);
            }
        }
        return period;
    }
}
