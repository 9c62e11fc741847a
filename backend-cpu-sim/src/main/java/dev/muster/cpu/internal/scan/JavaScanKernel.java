package dev.muster.cpu.internal.scan;

import dev.muster.cpu.internal.reduce.VectorSupport;
import dev.muster.memory.Buffer;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.StateShape;
import dev.muster.scan.StateShape.Form;
import dev.muster.scan.Steps;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Map;

/** The {@code java} kernel: one head after another on the calling thread, so that its state stays in cache. */
final class JavaScanKernel implements ScanKernel {
    private static final int CACHE_LINE = 64;

    private final boolean vectors;
    private final Map<StateShape, Workspace> workspaces = new HashMap<>();

    /** Creates a kernel that uses the Vector API, which the JVM then has to have, or else scalar code. */
    JavaScanKernel(boolean vectors) {
        this.vectors = vectors;
    }

    @Override
    public String description() {
        return vectors
                ? VectorSupport.description()
                : "scalar: " + VectorSupport.obstacle().orElse("as asked");
    }

    @Override
    public void scan(Steps steps, Buffer state) {
        Workspace work = workspace(steps);
        MatrixCursor carried = work.states(state);
        MatrixCursor transitions = work.matrices(steps.transitions());
        MatrixCursor offsets = work.states(steps.offsets());
        MatrixCursor written = work.states(steps.states());
        MatrixCursor read = work.states(steps.states());
        for (int head = 0; head < steps.shape().heads(); head++) {
            MatrixCursor before = carried.at(head);
            for (long turn = 0; turn < steps.count(); turn++) {
                long index = steps.index(head, turn);
                long next = steps.index(head, following(steps, turn));
                work.advance(before, transitions.at(index), offsets.at(index, next), written.at(index));
                before = read.at(index);
            }
            before.copyTo(carried);
        }
    }

    @Override
    public void reduce(Steps steps, Buffer transition, Buffer offset) {
        Workspace work = workspace(steps);
        MatrixCursor transitions = work.matrices(steps.transitions());
        MatrixCursor offsets = work.states(steps.offsets());
        for (int head = 0; head < steps.shape().heads(); head++) {
            long first = steps.index(head, 0);
            transitions.at(first).copyTo(work.product(0));
            offsets.at(first).copyTo(work.state(0));
            for (long turn = 1; turn < steps.count(); turn++) {
                long index = steps.index(head, turn);
                long next = steps.index(head, following(steps, turn));
                work.advance(work.state(turn - 1), transitions.at(index), offsets.at(index, next), work.state(turn));
                work.extend(work.product(turn - 1), transitions, work.product(turn));
            }
            work.product(steps.count() - 1).copyTo(work.matrices(transition).at(head));
            work.state(steps.count() - 1).copyTo(work.states(offset).at(head));
        }
    }

    @Override
    public void multiply(Steps steps, Buffer products) {
        Workspace work = workspace(steps);
        MatrixCursor transitions = work.matrices(steps.transitions());
        MatrixCursor written = work.matrices(products);
        MatrixCursor read = work.matrices(products);
        for (int head = 0; head < steps.shape().heads(); head++) {
            long first = head * steps.count();
            transitions.at(steps.index(head, 0)).copyTo(written.at(first));
            for (long turn = 1; turn < steps.count(); turn++) {
                transitions.at(steps.index(head, turn));
                work.extend(read.at(first + turn - 1), transitions, written.at(first + turn));
            }
        }
    }

    @Override
    public void correct(Steps steps, Buffer products, Buffer start) {
        Workspace work = workspace(steps);
        MatrixCursor starts = work.states(start);
        MatrixCursor transitions = work.matrices(products);
        MatrixCursor states = work.states(steps.states());
        for (int head = 0; head < steps.shape().heads(); head++) {
            long first = head * steps.count();
            for (long turn = 0; turn < steps.count(); turn++) {
                transitions.at(first + turn);
                states.at(steps.index(head, turn), steps.index(head, following(steps, turn)));
                work.advance(starts.at(head), transitions, states, work.state(0));
                work.state(0).copyTo(states);
            }
        }
    }

    /** Returns the turn to read ahead for. The last has none after it, and reads itself again. */
    private static long following(Steps steps, long turn) {
        return Math.min(turn + 1, steps.count() - 1);
    }

    private Workspace workspace(Steps steps) {
        return workspaces.computeIfAbsent(steps.shape(), shape -> new Workspace(shape, vectors));
    }

    @Override
    public void close() {
        workspaces.clear();
    }

    /** The arithmetic of one shape, and room for one head. No result may overwrite its operand, so turns alternate. */
    private static final class Workspace {
        private final MatrixOperations arithmetic;
        private final boolean matrixForm;
        private final long matrixCount;
        private final long stateCount;
        private final MatrixCursor zero;
        private final MatrixCursor[] states;
        private final MatrixCursor[] products;

        Workspace(StateShape shape, boolean vectors) {
            int dimension = shape.dimension();
            arithmetic = vectors && dimension >= VectorMatrixOperations.MIN_DIMENSION
                    ? new VectorMatrixOperations(dimension)
                    : new ScalarMatrixOperations(dimension);
            matrixForm = shape.form() == Form.MATRIX;
            matrixCount = shape.transitionCount() / shape.heads();
            stateCount = shape.stateCount() / shape.heads();
            zero = allocate(matrixCount);
            states = new MatrixCursor[] {allocate(stateCount), allocate(stateCount)};
            products = new MatrixCursor[] {allocate(matrixCount), allocate(matrixCount)};
        }

        private static MatrixCursor allocate(long count) {
            return new MatrixCursor(Arena.ofAuto().allocate(count * Float.BYTES, CACHE_LINE), count);
        }

        MatrixCursor matrices(Buffer buffer) {
            return new MatrixCursor(buffer, matrixCount);
        }

        MatrixCursor states(Buffer buffer) {
            return new MatrixCursor(buffer, stateCount);
        }

        MatrixCursor state(long turn) {
            return states[(int) (turn & 1)];
        }

        MatrixCursor product(long turn) {
            return products[(int) (turn & 1)];
        }

        void advance(MatrixCursor state, MatrixCursor transition, MatrixCursor offset, MatrixCursor result) {
            if (matrixForm) {
                arithmetic.multiplyAdd(state, transition, offset, result);
            } else {
                arithmetic.transform(transition, state, offset, result);
            }
        }

        /** Multiplies a product by a further transition, on the side from which that acts on a state. */
        void extend(MatrixCursor product, MatrixCursor transition, MatrixCursor result) {
            if (matrixForm) {
                arithmetic.multiplyAdd(product, transition, zero, result);
            } else {
                arithmetic.multiplyAdd(transition, product, zero, result);
            }
        }
    }
}
