package dev.muster.cli.internal.rehearse.sharded;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.STATE;

import dev.muster.context.ContextParallel;
import dev.muster.context.Recurrence;
import dev.muster.context.Sharding;
import dev.muster.context.Sharding.Span;
import dev.muster.memory.Buffer;
import dev.muster.model.Range;
import dev.muster.scan.Direction;
import java.util.Arrays;
import java.util.List;

/** The operands and results of one shard's scan, each a stack of rows of D by head and step. Both recurrences use W. */
final class DeltaScan {
    final Matrix w;
    final Matrix u;
    final Matrix uz;
    final Matrix s;
    final Matrix z;

    /** The last S, by sequence and head. */
    final Matrix last;

    private final int heads;
    private final int steps;

    DeltaScan(int heads, int steps, int sequences) {
        this.heads = heads;
        this.steps = steps;
        w = new Matrix(heads * steps * STATE, STATE);
        u = new Matrix(w.rows, STATE);
        uz = new Matrix(heads * steps, STATE);
        s = Matrix.unwritten(w.rows, STATE);
        z = Matrix.unwritten(uz.rows, STATE);
        last = Matrix.unwritten(sequences * heads * STATE, STATE);
    }

    static List<Span> ownSpans(ContextParallel cp, Sharding sharding) {
        return sharding.spans().stream()
                .filter(span -> span.steps().member() == cp.rank())
                .toList();
    }

    /** Leaves the whole scan to Muster, as an engine on the host does. */
    void run(ContextParallel cp, Sharding sharding) {
        cp.scan(sharding, Direction.FORWARD, matrices(u).withFinalState(wrap(last)), vectors());
    }

    /** Leaves only the exchange to Muster, as an engine on a GPU does. {@code alone} stands in for its kernels. */
    void runAroundExchange(
            ContextParallel alone, ContextParallel cp, MatrixCollectives collectives, Sharding sharding) {
        List<Span> own = ownSpans(cp, sharding);
        Sharding local = Sharding.ofLengths(steps)
                .packed(own.stream().mapToLong(span -> span.steps().length()).toArray());
        Matrix products = identities(own.size() * heads);
        Matrix sOffsets = new Matrix(products.rows, STATE);
        Matrix zOffsets = new Matrix(own.size() * heads, STATE);
        Recurrence product = matrices(new Matrix(w.rows, STATE));
        alone.scan(
                local,
                Direction.FORWARD,
                product.withInitialState(wrap(products)).withFinalState(wrap(products)));
        alone.scan(
                local,
                Direction.FORWARD,
                matrices(u).withFinalState(wrap(sOffsets)),
                vectors().withFinalState(wrap(zOffsets)));

        Matrix transitions = gather(cp, collectives, sharding, products, STATE);
        Matrix sStarts = compose(cp, sharding, transitions, gather(cp, collectives, sharding, sOffsets, STATE), last);
        // Every W is symmetric, so z evolves as a row of S does.
        Matrix zLast = new Matrix(last.rows / STATE, STATE);
        Matrix zStarts = compose(cp, sharding, transitions, gather(cp, collectives, sharding, zOffsets, 1), zLast);
        alone.scan(
                local,
                Direction.FORWARD,
                matrices(u).withInitialState(wrap(sStarts)),
                vectors().withInitialState(wrap(zStarts)));
    }

    private Matrix gather(
            ContextParallel cp, MatrixCollectives collectives, Sharding sharding, Matrix own, int rowsPerHead) {
        int rows = heads * rowsPerHead;
        return collectives.call(
                own,
                sharding.spans().size() * rows,
                (from, to) -> cp.gatherSummaries(sharding, (long) rows * STATE, from, to));
    }

    /** Returns the starting states of this member's spans, and leaves each sequence's last state in {@code states}. */
    private Matrix compose(ContextParallel cp, Sharding sharding, Matrix transitions, Matrix offsets, Matrix states) {
        int rows = states.rows / Math.max(1, sharding.sequenceCount());
        Matrix starts = new Matrix(ownSpans(cp, sharding).size() * rows, STATE);
        Arrays.fill(states.values, 0);
        int owned = 0;
        for (int index = 0; index < sharding.spans().size(); index++) {
            Span span = sharding.spans().get(index);
            for (int row = 0; row < rows; row++) {
                int at = span.sequence() * rows + row;
                if (span.steps().member() == cp.rank()) {
                    starts.addToRow(owned++, 1, states, at);
                }
                int head = row * heads / rows;
                int matrix = index * heads + head;
                Matrix transition = transitions.slice(new Range(matrix, matrix + 1).times(STATE));
                Matrix next = states.row(at).times(transition);
                next.addToRow(0, 1, offsets, index * rows + row);
                System.arraycopy(next.values, 0, states.values, at * STATE, STATE);
            }
        }
        return starts;
    }

    private Recurrence matrices(Matrix offsets) {
        return Recurrence.ofMatrices(heads, STATE, wrap(w), wrap(offsets), wrap(s));
    }

    private Recurrence vectors() {
        return Recurrence.ofVectors(heads, STATE, wrap(w), wrap(uz), wrap(z));
    }

    private static Matrix identities(int count) {
        Matrix stack = new Matrix(count * STATE, STATE);
        for (int row = 0; row < stack.rows; row++) {
            stack.set(row, row % STATE, 1);
        }
        return stack;
    }

    private static Buffer wrap(Matrix matrix) {
        return Buffer.wrap(matrix.values);
    }
}
