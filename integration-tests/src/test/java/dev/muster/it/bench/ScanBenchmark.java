package dev.muster.it.bench;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.context.ContextParallel;
import dev.muster.context.Recurrence;
import dev.muster.context.Sharding;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.scan.Direction;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Times the scan through the public API, beside a plain loop and one core's peak. The cases of a table take turns, so
 * that a machine whose speed drifts favours none, and each figure is the median of the rounds.
 */
final class ScanBenchmark {
    private static final int HEADS = 16;
    private static final int D = 64;
    private static final int STEPS = 512;
    private static final double FLOP = 2.0 * HEADS * STEPS * D * D * D;

    private final String backend;
    private final int warmUps;
    private final int rounds;

    private ScanBenchmark(String backend) {
        this.backend = backend;
        warmUps = backend.equals("java") ? 5 : 1;
        rounds = backend.equals("java") ? 21 : 1;
    }

    public static void main(String[] arguments) {
        ScanBenchmark benchmark = new ScanBenchmark(arguments.length == 0 ? "java" : arguments[0]);
        benchmark.oneRank();
        benchmark.twoRanks();
    }

    private void oneRank() {
        try (Rank rank = Muster.join()) {
            ContextParallel cp = open(rank, false);
            Shard shard = new Shard(rank, STEPS);
            Sharding whole = Sharding.contiguous(STEPS, 1);
            PlainLoop plain = new PlainLoop(shard);
            Map<String, Runnable> cases = new LinkedHashMap<>();
            cases.put("FMA peak, as many operations", Peak::run);
            cases.put("S, plain i-k-j loop", plain::run);
            cases.put("S", () -> cp.scan(whole, Direction.FORWARD, shard.matrices));
            cases.put("S and z", () -> cp.scan(whole, Direction.FORWARD, shard.matrices, shard.vectors));
            double[] millis = time(cases, () -> {});

            System.out.printf(
                    "%d heads, D %d, %d steps; %s: %s%n",
                    HEADS, D, STEPS, backend, cp.scanKernel().orElseThrow());
            System.out.printf("%n%-40s %9s %8s %8s %9s%n", "one rank", "ms", "GFLOP/s", "of peak", "vs plain");
            int row = 0;
            for (String name : cases.keySet()) {
                double ms = millis[row++];
                System.out.printf(
                        "%-40s %9.1f %8.1f %7.0f%% %8.1fx%n",
                        name, ms, FLOP / ms / 1e6, 100 * millis[0] / ms, millis[1] / ms);
            }
            System.out.printf("largest difference from the plain loop: %.1e%n", plain.difference(shard.s));
        }
    }

    private void twoRanks() {
        Simulation.of(2).run(rank -> {
            ContextParallel unfused = open(rank, false);
            ContextParallel fused = open(rank, true);
            Shard shard = new Shard(rank, STEPS / 2);
            Sharding halves = Sharding.contiguous(STEPS, 2);
            Recurrence s = shard.matrices.withFinalState(rank.allocate(DataType.FP32, HEADS * D * D));
            Recurrence z = shard.vectors.withFinalState(rank.allocate(DataType.FP32, HEADS * D));
            Map<String, Runnable> cases = new LinkedHashMap<>();
            cases.put("S", () -> unfused.scan(halves, Direction.FORWARD, shard.matrices));
            cases.put("S, final state", () -> unfused.scan(halves, Direction.FORWARD, s));
            cases.put("S, final state, block_fusion", () -> fused.scan(halves, Direction.FORWARD, s));
            cases.put("S and z, final state", () -> unfused.scan(halves, Direction.FORWARD, s, z));
            cases.put("S and z, final state, block_fusion", () -> fused.scan(halves, Direction.FORWARD, s, z));
            double[] millis = time(cases, rank.world()::barrier);

            if (rank.worldRank() == 0) {
                System.out.printf("%n%-40s %9s%n", "two ranks, as threads", "ms");
                int row = 0;
                for (String name : cases.keySet()) {
                    System.out.printf("%-40s %9.1f%n", name, millis[row++]);
                }
            }
        });
    }

    private ContextParallel open(Rank rank, boolean fused) {
        return ContextParallel.builder(rank)
                .contiguous(rank.worldSize())
                .settings(settings -> settings.scanBackend(backend).blockFusion(fused))
                .build();
    }

    /** Returns each case's median in milliseconds, from when all ranks start until all have ended. */
    private double[] time(Map<String, Runnable> cases, Runnable barrier) {
        double[][] millis = new double[cases.size()][rounds];
        for (int round = -warmUps; round < rounds; round++) {
            int index = 0;
            for (Runnable work : cases.values()) {
                barrier.run();
                long start = System.nanoTime();
                work.run();
                barrier.run();
                millis[index++][Math.max(0, round)] = (System.nanoTime() - start) / 1e6;
            }
        }
        return Arrays.stream(millis)
                .mapToDouble(times -> Arrays.stream(times).sorted().toArray()[rounds / 2])
                .toArray();
    }

    /** One rank's operands, in Muster's buffers. Transitions are near the identity, so no product becomes subnormal. */
    private static final class Shard {
        final Buffer w;
        final Buffer u;
        final Buffer s;
        final Recurrence matrices;
        final Recurrence vectors;

        Shard(Rank rank, int steps) {
            SplittableRandom random = new SplittableRandom(rank.worldRank());
            long rows = (long) HEADS * steps * D;
            w = transitions(rank, random, rows);
            u = noise(rank, random, rows * D, 0.1);
            s = rank.allocate(DataType.FP32, rows * D);
            matrices = Recurrence.ofMatrices(HEADS, D, w, u, s);
            Buffer z = rank.allocate(DataType.FP32, rows);
            vectors =
                    Recurrence.ofVectors(HEADS, D, transitions(rank, random, rows), noise(rank, random, rows, 0.1), z);
        }

        private static Buffer transitions(Rank rank, SplittableRandom random, long rows) {
            Buffer buffer = noise(rank, random, rows * D, 0.01);
            for (long row = 0; row < rows; row++) {
                buffer.segment().setAtIndex(JAVA_FLOAT, row * D + row % D, 0.98f);
            }
            return buffer;
        }

        private static Buffer noise(Rank rank, SplittableRandom random, long count, double scale) {
            Buffer buffer = rank.allocate(DataType.FP32, count);
            MemorySegment memory = buffer.segment();
            for (long i = 0; i < count; i++) {
                memory.setAtIndex(JAVA_FLOAT, i, (float) random.nextDouble(-scale, scale));
            }
            return buffer;
        }
    }

    /** The plain loop at its best: with an array for each row, the compiler vectorises the innermost loop. */
    private static final class PlainLoop {
        private final float[][] w;
        private final float[][] u;
        private final float[][] s = new float[HEADS * STEPS * D][D];

        PlainLoop(Shard shard) {
            w = rows(shard.w);
            u = rows(shard.u);
        }

        private static float[][] rows(Buffer buffer) {
            float[][] rows = new float[HEADS * STEPS * D][];
            Arrays.setAll(rows, row -> buffer.slice((long) row * D, D).segment().toArray(JAVA_FLOAT));
            return rows;
        }

        void run() {
            for (int step = 0; step < HEADS * STEPS; step++) {
                step(step * D, step % STEPS == 0);
            }
        }

        private void step(int top, boolean isFirst) {
            for (int i = 0; i < D; i++) {
                float[] sum = s[top + i];
                System.arraycopy(u[top + i], 0, sum, 0, D);
                for (int k = 0; k < D; k++) {
                    float factor = isFirst ? 0 : s[top - D + i][k];
                    float[] row = w[top + k];
                    for (int j = 0; j < D; j++) {
                        sum[j] += factor * row[j];
                    }
                }
            }
        }

        double difference(Buffer states) {
            MemorySegment memory = states.segment();
            double worst = 0;
            for (long i = 0; i < states.count(); i++) {
                worst = Math.max(worst, Math.abs(memory.getAtIndex(JAVA_FLOAT, i) - s[(int) (i / D)][(int) (i % D)]));
            }
            return worst;
        }
    }

    /** As many operations as the scan has, in twelve independent chains of multiply-adds that never leave registers. */
    private static final class Peak {
        private static final VectorSpecies<Float> SPECIES = FloatVector.SPECIES_PREFERRED;
        private static final int CALLS = 1024;
        private static final int TURNS = (int) Math.round(FLOP / (2.0 * 12 * SPECIES.length() * CALLS));

        static void run() {
            float[] values = new float[12 + SPECIES.length()];
            for (int call = 0; call < CALLS; call++) {
                Arrays.fill(values, 0.5f);
                chains(values);
            }
        }

        private static void chains(float[] values) {
            FloatVector x = FloatVector.broadcast(SPECIES, values[0]);
            FloatVector a = FloatVector.fromArray(SPECIES, values, 0);
            FloatVector b = FloatVector.fromArray(SPECIES, values, 1);
            FloatVector c = FloatVector.fromArray(SPECIES, values, 2);
            FloatVector d = FloatVector.fromArray(SPECIES, values, 3);
            FloatVector e = FloatVector.fromArray(SPECIES, values, 4);
            FloatVector f = FloatVector.fromArray(SPECIES, values, 5);
            FloatVector g = FloatVector.fromArray(SPECIES, values, 6);
            FloatVector h = FloatVector.fromArray(SPECIES, values, 7);
            FloatVector i = FloatVector.fromArray(SPECIES, values, 8);
            FloatVector j = FloatVector.fromArray(SPECIES, values, 9);
            FloatVector k = FloatVector.fromArray(SPECIES, values, 10);
            FloatVector l = FloatVector.fromArray(SPECIES, values, 11);
            for (int turn = 0; turn < TURNS; turn++) {
                a = x.fma(x, a);
                b = x.fma(x, b);
                c = x.fma(x, c);
                d = x.fma(x, d);
                e = x.fma(x, e);
                f = x.fma(x, f);
                g = x.fma(x, g);
                h = x.fma(x, h);
                i = x.fma(x, i);
                j = x.fma(x, j);
                k = x.fma(x, k);
                l = x.fma(x, l);
            }
            a.add(b)
                    .add(c)
                    .add(d)
                    .add(e)
                    .add(f)
                    .add(g)
                    .add(h)
                    .add(i)
                    .add(j)
                    .add(k)
                    .add(l)
                    .intoArray(values, 0);
        }
    }
}
