package dev.muster.model.internal.family;

import dev.muster.mapping.RankMap;
import dev.muster.model.Range;

/**
 * One side of a tensor, made of units that ranks hold whole, such as heads.
 *
 * @param split how ranks divide the units
 * @param units the number of units
 * @param width the elements in each unit
 */
public record Dimension(Split split, int units, int width) {
    /** The side of length 1, which a vector has in place of columns. */
    static final Dimension ONE = whole(1);

    /** Throws an {@link ArithmeticException} if the side is longer than any model's. */
    public Dimension {
        if ((long) units * width > ModelConfig.MAX_SIZE) {
            throw new ArithmeticException(units + " " + split.noun() + (width == 1 ? "" : " of size " + width)
                    + " make one side of a tensor longer than " + ModelConfig.MAX_SIZE);
        }
    }

    /** Returns a side that every rank holds whole. */
    static Dimension whole(int size) {
        return new Dimension(Split.NONE, size, 1);
    }

    /** Returns the number of elements. */
    public int size() {
        return units * width;
    }

    /** Returns the elements that a rank holds. */
    public Range share(RankMap map, int rank) {
        return split.share(units, map, rank).times(width);
    }
}
