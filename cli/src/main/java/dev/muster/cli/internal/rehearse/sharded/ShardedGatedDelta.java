package dev.muster.cli.internal.rehearse.sharded;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;
import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.STATE;

import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.context.ContextParallel;
import dev.muster.context.Sharding;
import dev.muster.context.Sharding.Span;
import dev.muster.mapping.Axis;
import dev.muster.memory.MemoryKind;
import dev.muster.model.Range;

/** This tp rank's heads of a gated delta layer, whose state runs through all cp shards. */
final class ShardedGatedDelta implements ShardedLayer {
    private final MatrixCollectives collectives;
    private final ContextParallel cp;
    private final ContextParallel scanner;
    private final Matrix query;
    private final Matrix key;
    private final Matrix value;
    private final Matrix gate;
    private final Matrix output;

    ShardedGatedDelta(ModelContext modelContext, Seed seed, int heads) {
        collectives = modelContext.collectives();
        cp = modelContext.context();
        scanner = modelContext.scanner();
        Range own = modelContext.share(Axis.ATTENTION_TP, heads);
        Range all = Range.all(HIDDEN);
        query = Matrix.weights(seed.of("query"), HIDDEN, all, own.times(STATE));
        key = Matrix.weights(seed.of("key"), HIDDEN, all, own.times(STATE));
        value = Matrix.weights(seed.of("value"), HIDDEN, all, own.times(STATE));
        gate = Matrix.weights(seed.of("gate"), HIDDEN, all, own);
        output = Matrix.weights(seed.of("output"), heads * STATE, own.times(STATE), all);
    }

    @Override
    public Matrix partial(BatchStep step, Matrix rows) {
        Sharding sharding = step.sharding(cp.size());
        DeltaScan scan = steps(rows, sharding);
        if (cp.group().kind() == MemoryKind.HOST) {
            scan.run(cp, sharding);
        } else {
            scan.runAroundExchange(scanner, cp, collectives, sharding);
        }
        Matrix queries = rows.times(query);
        Matrix mixed = new Matrix(rows.rows, queries.columns);
        for (Span span : DeltaScan.ownSpans(cp, sharding)) {
            for (int row = (int) span.steps().shardOffset(), n = 0;
                    n < span.steps().length();
                    row++, n++) {
                for (int column = 0; column < mixed.columns; column++) {
                    mixed.set(row, column, read(scan, span.sequence(), queries, row, column));
                }
            }
        }
        return mixed.times(output);
    }

    private DeltaScan steps(Matrix rows, Sharding sharding) {
        Matrix keys = rows.times(key);
        Matrix values = rows.times(value);
        Matrix gates = rows.times(gate).map(x -> 1 - 0.2 / (1 + Math.exp(x)));
        DeltaScan scan = new DeltaScan(gates.columns, rows.rows, sharding.sequenceCount());
        for (int head = 0; head < gates.columns; head++) {
            for (int row = 0; row < rows.rows; row++) {
                float[] k = unit(keys, row, head * STATE);
                int at = head * rows.rows + row;
                for (int i = 0; i < STATE; i++) {
                    for (int j = 0; j < STATE; j++) {
                        scan.w.set(at * STATE + i, j, gates.get(row, head) * ((i == j ? 1 : 0) - k[i] * k[j] / 2));
                        scan.u.set(at * STATE + i, j, values.get(row, head * STATE + i) * k[j]);
                    }
                    scan.uz.set(at, i, k[i]);
                }
            }
        }
        return scan;
    }

    private static float[] unit(Matrix keys, int row, int first) {
        float squares = 0;
        for (int i = 0; i < STATE; i++) {
            squares += keys.get(row, first + i) * keys.get(row, first + i);
        }
        float[] k = new float[STATE];
        for (int i = 0; i < STATE; i++) {
            k[i] = keys.get(row, first + i) / (float) Math.sqrt(squares);
        }
        return k;
    }

    private static float read(DeltaScan scan, int sequence, Matrix queries, int row, int column) {
        int head = column / STATE;
        int i = column % STATE;
        int at = head * queries.rows + row;
        float sum = 0;
        for (int j = 0; j < STATE; j++) {
            float state = scan.s.get(at * STATE + i, j) + scan.last.get(sequence * queries.columns + column, j);
            sum += state * queries.get(row, head * STATE + j);
        }
        return sum / STATE + scan.z.get(at, i);
    }
}
