package dev.muster.scan;

import org.jspecify.annotations.Nullable;

/**
 * The state of a linear recurrence: one matrix or vector for each head. Elements are fp32, and matrices are row-major.
 * Immutable, and compared by value.
 */
public final class StateShape {
    /** Keeps the index of any element of a few matrices within an {@code int}. */
    private static final int MAX_DIMENSION = 8192;

    /** What one head holds. Later releases may add forms. */
    public enum Form {
        /** A D x D matrix: {@code S[t] = S[t-1] W[t] + U[t]}. */
        MATRIX,
        /** A vector of D: {@code z[t] = W[t] z[t-1] + u[t]}. */
        VECTOR
    }

    private final Form form;
    private final int heads;
    private final int dimension;

    /** Creates a shape with at least one head, and a dimension from 1 to 8192. */
    public StateShape(Form form, int heads, int dimension) {
        if (heads < 1 || dimension < 1 || dimension > MAX_DIMENSION) {
            throw new IllegalArgumentException("a scan needs at least one head and a dimension from 1 to "
                    + MAX_DIMENSION + ", but has heads=" + heads + " and dimension=" + dimension);
        }
        this.form = form;
        this.heads = heads;
        this.dimension = dimension;
    }

    /** Returns what each head holds, and on which side a transition multiplies it. */
    public Form form() {
        return form;
    }

    /** Returns the number of independent recurrences. */
    public int heads() {
        return heads;
    }

    /** Returns D, the length of a vector and of each side of a matrix. */
    public int dimension() {
        return dimension;
    }

    /** Returns the number of elements in the states of all heads, which is also that in one step's offsets. */
    public long stateCount() {
        return form == Form.MATRIX ? transitionCount() : (long) heads * dimension;
    }

    /** Returns the number of elements in one step's transitions, a D x D matrix for each head. */
    public long transitionCount() {
        return (long) heads * dimension * dimension;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof StateShape that
                && form == that.form
                && heads == that.heads
                && dimension == that.dimension;
    }

    @Override
    public int hashCode() {
        return (form.hashCode() * 31 + heads) * 31 + dimension;
    }

    @Override
    public String toString() {
        return "StateShape[form=" + form + ", heads=" + heads + ", dimension=" + dimension + "]";
    }
}
