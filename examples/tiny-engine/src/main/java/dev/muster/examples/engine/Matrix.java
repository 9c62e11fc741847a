package dev.muster.examples.engine;

import dev.muster.Communicator;
import dev.muster.EvenSplit;
import java.util.Arrays;
import java.util.random.RandomGenerator;

/** Weights, with one row for each output. Immutable. */
final class Matrix {
    private final double[][] rows;

    private Matrix(double[][] rows) {
        this.rows = rows;
    }

    /** Stands in for reading a checkpoint: every rank draws the same whole matrix, and then keeps its shard. */
    static Matrix random(int outputs, int inputs, RandomGenerator checkpoint) {
        double bound = Math.sqrt(3.0 / inputs);
        double[][] rows = new double[outputs][];
        Arrays.setAll(rows, _ -> checkpoint.doubles(inputs, -bound, bound).toArray());
        return new Matrix(rows);
    }

    /** Returns the rows of this rank's share of the outputs. */
    Matrix shardRows(Communicator group) {
        EvenSplit split = EvenSplit.of(rows.length, group.size());
        return new Matrix(Arrays.stream(rows)
                .skip(split.offset(group.rank()))
                .limit(split.count(group.rank()))
                .toArray(double[][]::new));
    }

    /** Returns the columns of this rank's share of the inputs. */
    Matrix shardColumns(Communicator group) {
        EvenSplit split = EvenSplit.of(rows[0].length, group.size());
        int from = (int) split.offset(group.rank());
        int to = from + (int) split.count(group.rank());
        return new Matrix(Arrays.stream(rows)
                .map(row -> Arrays.copyOfRange(row, from, to))
                .toArray(double[][]::new));
    }

    double[] row(int index) {
        return rows[index].clone();
    }

    double[] times(double[] input) {
        return Arrays.stream(rows)
                .mapToDouble(row -> dot(row, input, 0, input.length))
                .toArray();
    }

    static double dot(double[] a, double[] b, int from, int to) {
        double sum = 0;
        for (int i = from; i < to; i++) {
            sum += a[i] * b[i];
        }
        return sum;
    }
}
