package dev.muster.cpu.internal.scan;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** Plain loops, for small dimensions and for a JVM without the Vector API. They work on copies in arrays. */
final class ScalarMatrixOperations implements MatrixOperations {
    private final int dimension;
    private final float[][] matrixRows;
    private final float[] factors;
    private final float[] sums;

    ScalarMatrixOperations(int dimension) {
        this.dimension = dimension;
        matrixRows = new float[dimension][dimension];
        factors = new float[dimension];
        sums = new float[dimension];
    }

    @Override
    public void multiplyAdd(MatrixCursor left, MatrixCursor right, MatrixCursor addend, MatrixCursor result) {
        for (int k = 0; k < dimension; k++) {
            read(right, k, matrixRows[k]);
        }
        for (int i = 0; i < dimension; i++) {
            read(left, i, factors);
            read(addend, i, sums);
            for (int k = 0; k < dimension; k++) {
                addMultiple(factors[k], matrixRows[k], sums);
            }
            write(result, i);
        }
    }

    /** Both arrays are indexed alike, which lets the compiler vectorise the loop by itself. */
    private static void addMultiple(float factor, float[] row, float[] sums) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] += factor * row[j];
        }
    }

    @Override
    public void transform(MatrixCursor matrix, MatrixCursor vector, MatrixCursor addend, MatrixCursor result) {
        read(vector, 0, factors);
        read(addend, 0, sums);
        float[] row = matrixRows[0];
        for (int i = 0; i < dimension; i++) {
            read(matrix, i, row);
            float sum = sums[i];
            for (int k = 0; k < dimension; k++) {
                sum += row[k] * factors[k];
            }
            sums[i] = sum;
        }
        write(result, 0);
    }

    private void read(MatrixCursor source, int row, float[] into) {
        MemorySegment.copy(source.segment, JAVA_FLOAT_UNALIGNED, offset(source, row), into, 0, dimension);
    }

    private void write(MatrixCursor result, int row) {
        MemorySegment.copy(sums, 0, result.segment, JAVA_FLOAT_UNALIGNED, offset(result, row), dimension);
    }

    private long offset(MatrixCursor cursor, int row) {
        return cursor.offset + (long) row * dimension * Float.BYTES;
    }
}
