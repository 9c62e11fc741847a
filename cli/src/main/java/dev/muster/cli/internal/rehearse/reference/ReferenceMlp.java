package dev.muster.cli.internal.rehearse.reference;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;

import dev.muster.cli.internal.rehearse.model.Seed;
import java.util.Arrays;

/** Two matrices with SiLU between them. */
final class ReferenceMlp implements ReferenceLayer {
    private final ReferenceLinear up;
    private final ReferenceLinear down;

    ReferenceMlp(Seed seed, int width) {
        up = new ReferenceLinear(seed.of("up"), HIDDEN, width);
        down = new ReferenceLinear(seed.of("down"), width, HIDDEN);
    }

    double[] apply(double[] token) {
        return down.apply(
                Arrays.stream(up.apply(token)).map(x -> x / (1 + Math.exp(-x))).toArray());
    }

    @Override
    public double[][] apply(double[][] sequence) {
        return Arrays.stream(sequence).map(this::apply).toArray(double[][]::new);
    }
}
