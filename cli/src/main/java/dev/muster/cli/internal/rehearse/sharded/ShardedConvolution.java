package dev.muster.cli.internal.rehearse.sharded;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HEAD;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.TAPS;

import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.context.ContextParallel;
import dev.muster.context.Sharding;
import dev.muster.context.StepLayout;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;

/** This tp rank's channels of a causal convolution. The rows before its cp shard come as a halo. */
final class ShardedConvolution implements ShardedLayer {
    private static final int HALO = TAPS - 1;

    private final MatrixCollectives collectives;
    private final ContextParallel cp;
    private final Matrix input;
    private final Matrix taps;
    private final Matrix output;

    ShardedConvolution(ModelContext modelContext, Seed seed, int heads) {
        collectives = modelContext.collectives();
        cp = modelContext.context();
        Range own = modelContext.share(Axis.ATTENTION_TP, heads).times(HEAD);
        input = Matrix.weights(seed.of("input"), HIDDEN, Range.all(HIDDEN), own);
        taps = Matrix.of(seed.of("taps"), Range.all(TAPS), own);
        output = Matrix.weights(seed.of("output"), heads * HEAD, own, Range.all(HIDDEN));
    }

    @Override
    public Matrix partial(BatchStep step, Matrix rows) {
        Matrix signal = rows.times(input);
        Sharding sharding = step.sharding(cp.size());
        StepLayout layout = StepLayout.rows(signal.columns);
        Matrix halo = collectives.call(signal, HALO, (from, to) -> cp.leftHalo(sharding, layout, from, HALO, to));
        Matrix mixed = new Matrix(rows.rows, signal.columns);
        int first = step.shard().start();
        for (int row = 0; row < rows.rows; row++) {
            // The halo is trusted to stop at the edge of the shard's first sequence; later edges are in the shard.
            int start = step.sequenceStart(first + row) - first;
            int earliest = start > 0 ? start : -HALO;
            for (int source = row; source >= Math.max(earliest, row - HALO); source--) {
                for (int channel = 0; channel < signal.columns; channel++) {
                    float x = source < 0 ? halo.get(HALO + source, channel) : signal.get(source, channel);
                    mixed.set(row, channel, mixed.get(row, channel) + taps.get(row - source, channel) * x);
                }
            }
        }
        return mixed.times(output);
    }
}
