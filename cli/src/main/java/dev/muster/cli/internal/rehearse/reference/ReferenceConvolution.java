package dev.muster.cli.internal.rehearse.reference;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HEAD;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.TAPS;

import dev.muster.cli.internal.rehearse.model.Seed;

/** A causal convolution of each channel by itself, between two projections. */
final class ReferenceConvolution implements ReferenceLayer {
    private final int channels;
    private final Seed taps;
    private final ReferenceLinear input;
    private final ReferenceLinear output;

    ReferenceConvolution(Seed seed, int heads) {
        channels = heads * HEAD;
        taps = seed.of("taps");
        input = new ReferenceLinear(seed.of("input"), HIDDEN, channels);
        output = new ReferenceLinear(seed.of("output"), channels, HIDDEN);
    }

    @Override
    public double[][] apply(double[][] sequence) {
        double[][] signal = input.apply(sequence);
        double[][] mixed = new double[sequence.length][channels];
        for (int token = 0; token < sequence.length; token++) {
            for (int lag = 0; lag < TAPS && lag <= token; lag++) {
                for (int channel = 0; channel < channels; channel++) {
                    mixed[token][channel] += taps.at(lag, channel) * signal[token - lag][channel];
                }
            }
        }
        return output.apply(mixed);
    }
}
