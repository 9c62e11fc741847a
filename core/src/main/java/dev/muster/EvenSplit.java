package dev.muster;

import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Consecutive items dealt to parts as evenly as can be, with the remainder on the lowest parts. Muster splits experts,
 * rows and sequences this way. Immutable.
 *
 * {@snippet :
 * EvenSplit vocabulary = EvenSplit.of(50_257, tp.size());
 * long firstRow = vocabulary.offset(tp.rank());
 * tp.allGather(ownLogits, logits, vocabulary.counts());
 * }
 */
public final class EvenSplit {
    private final long least;
    private final long remainder;
    private final int parts;

    private EvenSplit(long total, int parts) {
        least = total / parts;
        remainder = total % parts;
        this.parts = parts;
    }

    /** Splits {@code total} items. With fewer items than parts, the highest parts are empty. */
    public static EvenSplit of(long total, int parts) {
        if (total < 0 || parts < 1) {
            throw new IllegalArgumentException("cannot split " + total + " items into " + parts
                    + " parts; give 0 or more items, and 1 or more parts");
        }
        return new EvenSplit(total, parts);
    }

    /** Returns the number of items in a part. */
    public long count(int part) {
        return least + (Objects.checkIndex(part, parts) < remainder ? 1 : 0);
    }

    /** Returns the position of a part's first item. */
    public long offset(int part) {
        return least * Objects.checkIndex(part, parts) + Math.min(part, remainder);
    }

    /** Returns a new array with each part's count, as the uneven calls of {@link Operations} take it. */
    public long[] counts() {
        return IntStream.range(0, parts).mapToLong(this::count).toArray();
    }

    @Override
    public String toString() {
        return (least * parts + remainder) + " items in " + parts + " parts";
    }
}
