package dev.muster.cli.internal.rehearse.reference;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.STATE;

import dev.muster.cli.internal.rehearse.model.Seed;
import java.util.Arrays;

/**
 * A gated delta layer. With a unit key k, a value v and a gate g, each head has {@code W = g (I - k k' / 2)}, {@code S =
 * S W + v k'} and {@code z = W z + k}. A token's output is {@code (S + F) q / D + z}, where F is the sequence's last S.
 */
final class ReferenceGatedDelta implements ReferenceLayer {
    private final int heads;
    private final ReferenceLinear query;
    private final ReferenceLinear key;
    private final ReferenceLinear value;
    private final ReferenceLinear gate;
    private final ReferenceLinear output;

    ReferenceGatedDelta(Seed seed, int heads) {
        this.heads = heads;
        query = new ReferenceLinear(seed.of("query"), HIDDEN, heads * STATE);
        key = new ReferenceLinear(seed.of("key"), HIDDEN, heads * STATE);
        value = new ReferenceLinear(seed.of("value"), HIDDEN, heads * STATE);
        gate = new ReferenceLinear(seed.of("gate"), HIDDEN, heads);
        output = new ReferenceLinear(seed.of("output"), heads * STATE, HIDDEN);
    }

    @Override
    public double[][] apply(double[][] sequence) {
        double[][] queries = query.apply(sequence);
        double[][] keys = key.apply(sequence);
        double[][] values = value.apply(sequence);
        double[][] gates = gate.apply(sequence);
        double[][] mixed = new double[sequence.length][heads * STATE];
        for (int head = 0; head < heads; head++) {
            int first = head * STATE;
            double[][] s = new double[STATE][STATE];
            double[] z = new double[STATE];
            for (int token = 0; token < sequence.length; token++) {
                double[] k = unit(keys[token], first);
                double g = 1 - 0.2 / (1 + Math.exp(gates[token][head]));
                update(z, g, k, 1);
                for (int i = 0; i < STATE; i++) {
                    update(s[i], g, k, values[token][first + i]);
                    mixed[token][first + i] = dot(s[i], queries[token], first) / STATE + z[i];
                }
            }
            for (int token = 0; token < sequence.length; token++) {
                for (int i = 0; i < STATE; i++) {
                    mixed[token][first + i] += dot(s[i], queries[token], first) / STATE;
                }
            }
        }
        return output.apply(mixed);
    }

    /** Replaces x by {@code W x + v k}, without forming W. */
    private static void update(double[] x, double g, double[] k, double v) {
        double along = dot(x, k, 0);
        for (int i = 0; i < STATE; i++) {
            x[i] = g * (x[i] - along * k[i] / 2) + v * k[i];
        }
    }

    private static double[] unit(double[] row, int first) {
        double[] part = Arrays.copyOfRange(row, first, first + STATE);
        double length = Math.sqrt(dot(part, part, 0));
        return Arrays.stream(part).map(x -> x / length).toArray();
    }

    private static double dot(double[] x, double[] row, int first) {
        double sum = 0;
        for (int i = 0; i < STATE; i++) {
            sum += x[i] * row[first + i];
        }
        return sum;
    }
}
