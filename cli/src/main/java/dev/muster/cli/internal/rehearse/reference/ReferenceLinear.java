package dev.muster.cli.internal.rehearse.reference;

import dev.muster.cli.internal.rehearse.model.Seed;
import java.util.Arrays;

/** A matrix of weights, scaled so that outputs are about as large as inputs. */
final class ReferenceLinear implements ReferenceLayer {
    private final double[][] weights;

    ReferenceLinear(Seed seed, int inputs, int outputs) {
        weights = new double[outputs][inputs];
        for (int output = 0; output < outputs; output++) {
            for (int input = 0; input < inputs; input++) {
                weights[output][input] = seed.at(input, output) / Math.sqrt(inputs);
            }
        }
    }

    double[] apply(double[] token) {
        double[] result = new double[weights.length];
        for (int output = 0; output < result.length; output++) {
            for (int input = 0; input < token.length; input++) {
                result[output] += weights[output][input] * token[input];
            }
        }
        return result;
    }

    @Override
    public double[][] apply(double[][] sequence) {
        return Arrays.stream(sequence).map(this::apply).toArray(double[][]::new);
    }
}
