package dev.muster.cpu.internal.scan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.aparapi.device.OpenCLDevice;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.scan.Direction;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.StateShape;
import dev.muster.scan.StateShape.Form;
import dev.muster.scan.Steps;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Holds every operation of every kernel against a plain loop in fp64. */
class ScanKernelTest {
    /** Below, at and between the widths of the tiles, for every width of vector. */
    private static final int[] DIMENSIONS = {1, 3, 8, 9, 21, 33, 64, 70};

    private static final int HEADS = 2;
    private static final int STORED = 7;

    /** Blocks of two steps, so that five take three launches and the last is short. */
    private static final int TINY_BLOCK = 1;

    @Test
    void vectorCode() {
        check(new JavaScanKernel(true), "-bit vectors");
    }

    @Test
    void scalarCode() {
        check(new JavaScanKernel(false), "scalar");
    }

    @Test
    void aparapiOnItsThreadPool() {
        check(new AparapiScanKernel(new AparapiRuntime(false, null, 3), TINY_BLOCK), "thread pool");
    }

    @Test
    void aparapiOnOpenCl() {
        ScanKernel kernel = new AparapiScanKernel(new AparapiRuntime(true, null, 1), TINY_BLOCK);
        assumeTrue(
                Boolean.getBoolean("muster.require.tools")
                        || !OpenCLDevice.listDevices(null).isEmpty(),
                "there is no OpenCL device; install one, such as pocl-opencl-icd");
        check(kernel, "OpenCL on ");
    }

    private static void check(ScanKernel kernel, String description) {
        try (kernel) {
            for (int dimension : DIMENSIONS) {
                for (Form form : Form.values()) {
                    StateShape shape = new StateShape(form, HEADS, dimension);
                    new ScanCase(shape, Direction.FORWARD, 5).check(kernel);
                    new ScanCase(shape, Direction.REVERSE, dimension < 30 ? 4 : 1).check(kernel);
                }
            }
            // Asked last, since Aparapi leaves a device that fails for the next.
            assertThat(kernel.description()).contains(description);
        }
    }

    /** {@code count} steps from the second on. The states of the others must stay as they were. */
    private static final class ScanCase {
        private final Random random = new Random(4);
        private final StateShape shape;
        private final int count;
        private final float[] w;
        private final float[] u;
        private final float[] start;
        private final float[] states;
        private final float[] expected;
        private final float[] expectedLast;
        private final Steps steps;

        ScanCase(StateShape shape, Direction direction, int count) {
            this.shape = shape;
            this.count = count;
            w = noise(STORED * shape.transitionCount(), 1.7 / Math.sqrt(shape.dimension()));
            u = noise(STORED * shape.stateCount(), 1);
            start = noise(shape.stateCount(), 1);
            states = new float[u.length];
            expected = new float[u.length];
            expectedLast = new float[start.length];
            steps = Steps.of(shape, direction, unaligned(w), Buffer.wrap(u), Buffer.wrap(states))
                    .slice(1, count);
            for (int head = 0; head < HEADS; head++) {
                computeExpected(head, direction);
            }
        }

        private void computeExpected(int head, Direction direction) {
            int d = shape.dimension();
            int size = start.length / HEADS;
            double[] state = new double[size];
            Arrays.setAll(state, e -> start[head * size + e]);
            for (int turn = 0; turn < count; turn++) {
                int at = head * STORED + (direction == Direction.FORWARD ? 1 + turn : count - turn);
                double[] next = new double[size];
                for (int e = 0; e < size; e++) {
                    next[e] = u[at * size + e];
                    for (int k = 0; k < d; k++) {
                        next[e] += shape.form() == Form.MATRIX
                                ? state[e / d * d + k] * w[(at * d + k) * d + e % d]
                                : w[(at * d + e) * d + k] * state[k];
                    }
                    expected[at * size + e] = (float) next[e];
                    expectedLast[head * size + e] = (float) next[e];
                }
                state = next;
            }
        }

        void check(ScanKernel kernel) {
            float[] state = start.clone();
            kernel.scan(steps, Buffer.wrap(state));
            assertClose("scan", states, expected);
            assertClose("the state after scan", state, expectedLast);

            Buffer transition = Buffer.wrap(noise(shape.transitionCount(), 1));
            Buffer offset = Buffer.wrap(noise(shape.stateCount(), 1));
            kernel.reduce(steps, transition, offset);
            state = start.clone();
            Buffer unused = Buffer.wrap(new float[start.length]);
            kernel.scan(Steps.of(shape, Direction.FORWARD, transition, offset, unused), Buffer.wrap(state));
            assertClose("reduce", state, expectedLast);

            Buffer products = Buffer.wrap(noise(count * shape.transitionCount(), 1));
            kernel.scan(steps, Buffer.wrap(new float[start.length]));
            kernel.multiply(steps, products);
            kernel.correct(steps, products, Buffer.wrap(start));
            assertClose("multiply and correct", states, expected);
        }

        private void assertClose(String what, float[] actual, float[] wanted) {
            double worst = 0;
            for (int i = 0; i < wanted.length; i++) {
                worst = Math.max(worst, Math.abs(actual[i] - wanted[i]));
            }
            assertThat(worst).as("%s of %s", what, shape).isCloseTo(0, within(2e-5));
        }

        private float[] noise(long length, double scale) {
            float[] values = new float[(int) length];
            for (int i = 0; i < values.length; i++) {
                values[i] = (float) random.nextDouble(-scale, scale);
            }
            return values;
        }

        private static Buffer unaligned(float[] values) {
            MemorySegment memory = Arena.ofAuto()
                    .allocate(values.length * (long) Float.BYTES + 1)
                    .asSlice(1);
            MemorySegment.copy(values, 0, memory, ValueLayout.JAVA_FLOAT_UNALIGNED, 0, values.length);
            return Buffer.wrap(memory.asReadOnly(), DataType.FP32);
        }
    }
}
