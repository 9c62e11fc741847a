package dev.muster.cli.internal.rehearse.reference;

import java.util.Arrays;

/** Gives a layer its input's RMS norm, and adds that input to its output. */
record ReferenceResidual(ReferenceLayer inner) implements ReferenceLayer {
    @Override
    public double[][] apply(double[][] sequence) {
        double[][] output =
                inner.apply(Arrays.stream(sequence).map(ReferenceResidual::norm).toArray(double[][]::new));
        for (int token = 0; token < output.length; token++) {
            for (int i = 0; i < output[token].length; i++) {
                output[token][i] += sequence[token][i];
            }
        }
        return output;
    }

    private static double[] norm(double[] token) {
        double rms = Math.sqrt(Arrays.stream(token).map(x -> x * x).sum() / token.length);
        return Arrays.stream(token).map(x -> x / rms).toArray();
    }
}
