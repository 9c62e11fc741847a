package dev.muster.context;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.memory.Buffer;
import dev.muster.scan.Direction;
import dev.muster.scan.StateShape.Form;
import java.util.Arrays;
import java.util.Random;

/** A random recurrence, one member's shard of it, and the answer by a plain sequential loop in fp64. */
final class ScanProblem {
    /** The largest error allowed, relative to the largest element of the answer. */
    static final double TOLERANCE = 1e-5;

    private static final int HEADS = 2;

    private final Random random = new Random(23);
    private final Form form;
    private final int dimension;
    private final int size;
    private final Sharding sharding;
    private final int length;
    private final int[] positions;
    private final float[] w;
    private final float[] u;
    private final float[] initial;
    private final float[] states;
    private final float[] last;
    private boolean hasInitial;
    private boolean hasFinal;

    ScanProblem(Form form, int dimension, Sharding sharding, int member) {
        this.form = form;
        this.dimension = dimension;
        this.sharding = sharding;
        size = form == Form.MATRIX ? dimension * dimension : dimension;
        length = (int) sharding.length();
        positions = ScanCases.positions(sharding, member);
        // Near the identity, so that what came many steps before still shows, and not symmetric.
        w = noise(HEADS * length * dimension * dimension, 0.3 / Math.sqrt(dimension));
        for (int row = 0; row < w.length / dimension; row++) {
            w[row * dimension + row % dimension] += 0.95f;
        }
        u = noise(HEADS * length * size, 1);
        initial = noise(sharding.sequenceCount() * HEADS * size, 1);
        states = noise(HEADS * positions.length * size, 100);
        last = noise(initial.length, 100);
    }

    Recurrence recurrence(boolean withInitial, boolean withFinal) {
        hasInitial = withInitial;
        hasFinal = withFinal;
        Buffer transitions = Buffer.wrap(shardOf(w, dimension * dimension));
        Buffer offsets = Buffer.wrap(shardOf(u, size));
        Recurrence plain = form == Form.MATRIX
                ? Recurrence.ofMatrices(HEADS, dimension, transitions, offsets, Buffer.wrap(states))
                : Recurrence.ofVectors(HEADS, dimension, transitions, offsets, Buffer.wrap(states));
        Recurrence started = withInitial ? plain.withInitialState(Buffer.wrap(initial)) : plain;
        return withFinal ? started.withFinalState(Buffer.wrap(last)) : started;
    }

    /** Returns the recurrence with one buffer as both its initial and its final state. */
    Recurrence carrying() {
        System.arraycopy(initial, 0, last, 0, last.length);
        return recurrence(true, true).withInitialState(Buffer.wrap(last));
    }

    void check(Direction direction, Object context) {
        double[] all = new double[u.length];
        double[] ends = new double[last.length];
        for (int sequence = 0; sequence < sharding.sequenceCount(); sequence++) {
            int from = (int) sharding.sequenceStart(sequence);
            int to = (int) sharding.sequenceStart(sequence + 1);
            for (int head = 0; head < HEADS; head++) {
                int at = (sequence * HEADS + head) * size;
                double[] state = new double[size];
                Arrays.setAll(state, e -> hasInitial ? initial[at + e] : 0);
                for (int turn = 0; turn < to - from; turn++) {
                    int step = head * length + (direction == Direction.FORWARD ? from + turn : to - 1 - turn);
                    state = advance(state, step);
                    System.arraycopy(state, 0, all, step * size, size);
                }
                System.arraycopy(state, 0, ends, at, size);
            }
        }
        double[] own = new double[states.length];
        Arrays.setAll(own, i -> all[indexInWhole(i, size)]);
        assertThat(error(states, own))
                .as("%s %s states, %s, %s", direction, form, sharding, context)
                .isLessThan(TOLERANCE);
        if (hasFinal) {
            assertThat(error(last, ends))
                    .as("%s %s final, %s, %s", direction, form, sharding, context)
                    .isLessThan(TOLERANCE);
        }
    }

    private double[] advance(double[] state, int step) {
        int d = dimension;
        double[] next = new double[size];
        for (int e = 0; e < size; e++) {
            next[e] = u[step * size + e];
            for (int k = 0; k < d; k++) {
                next[e] += form == Form.MATRIX
                        ? state[e / d * d + k] * w[(step * d + k) * d + e % d]
                        : w[(step * d + e) * d + k] * state[k];
            }
        }
        return next;
    }

    private static double error(float[] actual, double[] expected) {
        double error = 0;
        double scale = Double.MIN_NORMAL;
        for (int i = 0; i < expected.length; i++) {
            error = Math.max(error, Math.abs(actual[i] - expected[i]));
            scale = Math.max(scale, Math.abs(expected[i]));
        }
        return error / scale;
    }

    private float[] shardOf(float[] whole, int width) {
        float[] shard = new float[HEADS * positions.length * width];
        for (int i = 0; i < shard.length; i++) {
            shard[i] = whole[indexInWhole(i, width)];
        }
        return shard;
    }

    private int indexInWhole(int inShard, int width) {
        int step = inShard / width;
        return (step / positions.length * length + positions[step % positions.length]) * width + inShard % width;
    }

    private float[] noise(int count, double scale) {
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            values[i] = (float) random.nextDouble(-scale, scale);
        }
        return values;
    }
}
