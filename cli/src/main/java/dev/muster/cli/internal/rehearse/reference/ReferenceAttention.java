package dev.muster.cli.internal.rehearse.reference;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HEAD;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;

import dev.muster.cli.internal.rehearse.model.Seed;

/** Causal multi-head attention. */
final class ReferenceAttention implements ReferenceLayer {
    private final int width;
    private final ReferenceLinear query;
    private final ReferenceLinear key;
    private final ReferenceLinear value;
    private final ReferenceLinear output;

    ReferenceAttention(Seed seed, int heads) {
        width = heads * HEAD;
        query = new ReferenceLinear(seed.of("query"), HIDDEN, width);
        key = new ReferenceLinear(seed.of("key"), HIDDEN, width);
        value = new ReferenceLinear(seed.of("value"), HIDDEN, width);
        output = new ReferenceLinear(seed.of("output"), width, HIDDEN);
    }

    @Override
    public double[][] apply(double[][] sequence) {
        double[][] queries = query.apply(sequence);
        double[][] keys = key.apply(sequence);
        double[][] values = value.apply(sequence);
        double[][] mixed = new double[sequence.length][width];
        for (int token = 0; token < sequence.length; token++) {
            for (int head = 0; head < width; head += HEAD) {
                double total = 0;
                for (int earlier = 0; earlier <= token; earlier++) {
                    double score = 0;
                    for (int i = head; i < head + HEAD; i++) {
                        score += queries[token][i] * keys[earlier][i];
                    }
                    double weight = Math.exp(score / Math.sqrt(HEAD));
                    total += weight;
                    for (int i = head; i < head + HEAD; i++) {
                        mixed[token][i] += weight * values[earlier][i];
                    }
                }
                for (int i = head; i < head + HEAD; i++) {
                    mixed[token][i] /= total;
                }
            }
        }
        return output.apply(mixed);
    }
}
