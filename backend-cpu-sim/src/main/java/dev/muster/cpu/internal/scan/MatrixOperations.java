package dev.muster.cpu.internal.scan;

/**
 * The two operations that the {@code java} kernel is made of, for one dimension. The result overlaps no operand. One
 * thread uses an instance at a time.
 */
interface MatrixOperations {
    /** Computes {@code result = left * right + addend} on square matrices. */
    void multiplyAdd(MatrixCursor left, MatrixCursor right, MatrixCursor addend, MatrixCursor result);

    /** Computes {@code result = matrix * vector + addend}. */
    void transform(MatrixCursor matrix, MatrixCursor vector, MatrixCursor addend, MatrixCursor result);
}
