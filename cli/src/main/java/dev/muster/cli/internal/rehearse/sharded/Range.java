package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.EvenSplit;

/** A run of indices. */
record Range(int first, int count) {
    static Range all(int count) {
        return new Range(0, count);
    }

    /** Returns one of {@code parts} nearly equal parts of this range; the lowest get the remainder. */
    Range share(int part, int parts) {
        EvenSplit split = EvenSplit.of(count, parts);
        return new Range(first + (int) split.offset(part), (int) split.count(part));
    }

    /** Returns the elements of these items, each of which has {@code size}. */
    Range times(int size) {
        return new Range(first * size, count * size);
    }

    int end() {
        return first + count;
    }
}
