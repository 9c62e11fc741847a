package dev.muster.layout;

import static dev.muster.layout.ExpertExchange.NO_EXPERT;
import static dev.muster.layout.TestRows.HIDDEN;
import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.MemoryKind.HOST;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.StandInGpus;
import dev.muster.collective.CommunicationException;
import dev.muster.fixtures.StandInDevice;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ExpertExchangeTest {
    @ParameterizedTest(name = "moe tp {0} ep {1}, top {3} of {2}")
    @CsvSource({"1, 4, 8, 2", "1, 3, 7, 3", "2, 2, 5, 2", "1, 4, 2, 1", "2, 1, 3, 2"})
    void rowsReachTheirExpertsAndComeBackWeighted(int tp, int ep, int experts, int topK) {
        simulation(tp, ep).run(rank -> {
            for (MemoryKind kind : MemoryKind.values()) {
                ExpertExchange exchange = exchange(rank, kind, FP32, experts, topK);
                DeviceStream stream = rank.device(kind).newStream();
                for (int step = 0; step < 4; step++) {
                    Trip trip = new Trip(new TestRows(rank, kind, FP32), exchange, experts, topK, step);
                    trip.run(step % 2 == 0 ? exchange : exchange.on(stream));
                    stream.synchronize();
                    trip.check();
                }
            }
        });
    }

    @Test
    void whatAKernelThrowsReachesThePeers() {
        simulation(1, 2).run(rank -> {
            // These kernels throw when they are given host memory.
            TokenLayouts.Builder layouts = TokenLayouts.builder(rank, FP32, 1);
            if (rank.worldRank() == 1) {
                layouts.kernels(new Kernels(null));
            }
            ExpertExchange exchange = layouts.build().experts(2, 1);
            Routing routing = exchange.route(new int[] {rank.worldRank()}, 1);

            assertThatThrownBy(() -> exchange.dispatch(routing, Buffer.wrap(new float[1]), Buffer.wrap(new float[1])))
                    .isInstanceOf(rank.worldRank() == 1 ? AssertionError.class : CommunicationException.class)
                    .hasMessageContaining("CUDA");
        });
    }

    @Test
    void weightsInJavasDefaultByteOrderAreRefused() {
        simulation(1, 1).run(rank -> {
            ExpertExchange exchange =
                    TokenLayouts.builder(rank, FP32, 1).build().experts(1, 1);
            Routing routing = exchange.route(new int[1], 1);
            Buffer weights = Buffer.wrap(ByteBuffer.allocate(4).putFloat(0, 1f), FP32);

            assertThatThrownBy(() ->
                            exchange.combine(routing, Buffer.wrap(new float[1]), weights, Buffer.wrap(new float[1])))
                    .hasMessageContaining("native order");
        });
    }

    @Test
    void theRemainderOfTheExpertsGoesToTheLowestRanks() {
        List<List<Integer>> held = simulation(1, 3).call(rank -> {
            ExpertExchange exchange = exchange(rank, HOST, FP32, 5, 1);
            return List.of(exchange.firstExpert(), exchange.localExperts());
        });

        assertThat(held).containsExactly(List.of(0, 2), List.of(2, 2), List.of(4, 1));
    }

    @ParameterizedTest
    @EnumSource(names = {"FP64", "FP16", "BF16"})
    void everyFloatingTypeIsCombined(DataType type) {
        simulation(1, 2).run(rank -> {
            ExpertExchange exchange = exchange(rank, HOST, type, 3, 2);
            Trip trip = new Trip(new TestRows(rank, HOST, type), exchange, 3, 2, 2);
            trip.run(exchange);
            trip.check();
        });
    }

    /** Rounding after each term would lose both ones; the last column is a tie, which goes to the even neighbour. */
    @ParameterizedTest
    @CsvSource({"BF16, 256", "FP16, 2048", "FP64, 4503599627370496"})
    void sumsRoundOnceToNearestEven(DataType type, double large) {
        simulation(1, 1).run(rank -> {
            TestRows rows = new TestRows(rank, HOST, type);
            ExpertExchange exchange = exchange(rank, HOST, type, 3, 3);
            Routing routing = exchange.route(new int[] {0, 1, 2}, 1);
            Buffer results = rows.of(large, Double.NaN, large, 1, 1, 2, 1, 1, 1);
            Buffer sums = rows.blank(1);

            exchange.combine(routing, results, Buffer.wrap(new float[] {1, 1, 1}), sums);

            assertThat(rows.read(sums)).containsExactly(large + 2, Double.NaN, large + (type == DataType.FP64 ? 3 : 4));
        });
    }

    @ParameterizedTest
    @EnumSource
    void batchesInFlightOnTwoStreamsDoNotMix(MemoryKind kind) {
        simulation(1, 2).run(rank -> {
            ExpertExchange exchange = exchange(rank, kind, FP32, 4, 2);
            exchange.reserve(16, 64);
            List<Trip> trips = IntStream.of(1, 2, 5)
                    .mapToObj(step -> new Trip(new TestRows(rank, kind, FP32), exchange, 4, 2, step))
                    .toList();
            DeviceStream held = rank.device(kind).newStream();
            DeviceStream free = rank.device(kind).newStream();
            Semaphore gate = new Semaphore(0);
            held.enqueue(gate::acquireUninterruptibly);

            trips.get(0).run(exchange.on(held));
            trips.get(1).run(exchange.on(free));
            gate.release();
            trips.get(2).run(exchange);

            trips.forEach(Trip::check);
        });
    }

    @Test
    void aSteadyStateAllocatesNoBuffer() {
        simulation(1, 1).run(rank -> {
            StandInDevice device = (StandInDevice) rank.device(CUDA);
            ExpertExchange exchange = exchange(rank, CUDA, FP32, 4, 2);
            List<Trip> trips = IntStream.range(0, 8)
                    .mapToObj(step -> new Trip(new TestRows(rank, CUDA, FP32), exchange, 4, 2, step))
                    .toList();
            exchange.reserve(8, 16);
            long before = device.nextAddress();

            trips.forEach(trip -> trip.run(exchange));

            assertThat(device.nextAddress()).isEqualTo(before);
            trips.forEach(Trip::check);
        });
    }

    @Test
    void misuseIsRefusedBeforeAnythingIsSent() {
        simulation(1, 2).run(rank -> {
            ExpertExchange exchange = exchange(rank, HOST, FP32, 4, 2);
            ExpertExchange other = exchange(rank, HOST, FP32, 4, 2);
            Routing routing = exchange.route(new int[] {0, 1}, 1);
            Buffer one = Buffer.wrap(new float[HIDDEN]);
            Buffer many = Buffer.wrap(new float[99]);
            if (rank.worldRank() == 0) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> exchange.route(new int[] {0, 1, 2, 4}, 2))
                        .withMessageContaining("row 1 chooses expert 4");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> exchange.route(new int[3], 2))
                        .withMessageContaining("3 ids");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> exchange.dispatch(routing, many, one))
                        .withMessageContaining("room for 4 rows");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> exchange.combine(routing, many, Buffer.wrap(new float[1]), one))
                        .withMessageContaining("2 floating-point weights");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> other.dispatch(routing, one, many))
                        .withMessageContaining("another exchange");
                assertThatIllegalStateException()
                        .isThrownBy(() -> TokenLayouts.builder(rank, FP32, HIDDEN)
                                .kind(CUDA)
                                .build()
                                .experts(4, 2))
                        .withMessageContaining("ExpertKernels");
                other.close();
                assertThatIllegalStateException()
                        .isThrownBy(() -> other.route(new int[0], 0))
                        .withMessageContaining("closed");
            }

            Trip trip = new Trip(new TestRows(rank, HOST, FP32), exchange, 4, 2, 1);
            trip.run(exchange);
            trip.check();
        });
    }

    private static Simulation simulation(int tp, int ep) {
        return Simulation.of(Plan.builder()
                        .worldSize(tp * ep)
                        .size(Axis.MOE_TP, tp)
                        .size(Axis.MOE_EP, ep)
                        .build())
                .with(StandInGpus.options());
    }

    private static ExpertExchange exchange(Rank rank, MemoryKind kind, DataType type, int experts, int topK) {
        TokenLayouts.Builder layouts = TokenLayouts.builder(rank, type, HIDDEN).kind(kind);
        if (kind == CUDA) {
            layouts.kernels(new Kernels((StandInDevice) rank.device(CUDA)));
        }
        return layouts.build().experts(experts, topK);
    }

    /** One member's rows in a step, a quarter of the time none. Experts may repeat within a row, or be missing. */
    private static final class Tokens {
        final int count;
        final double[] values;
        final int[] experts;
        final double[] weights;

        Tokens(int member, int step, int expertCount, int topK) {
            Random random = new Random(member * 1000L + step);
            count = (member + step) % 4 == 0 ? 0 : 1 + random.nextInt(8);
            values = random.ints(count * (long) HIDDEN, 1, 10).asDoubleStream().toArray();
            experts = random.ints(count * (long) topK, NO_EXPERT, expertCount).toArray();
            weights = Arrays.stream(experts)
                    .mapToDouble(expert -> expert == NO_EXPERT ? Double.NaN : 1 + random.nextInt(3))
                    .toArray();
        }
    }

    /** A dispatch and a combine, between which expert e multiplies by e + 1. */
    private static final class Trip {
        private final TestRows rows;
        private final int topK;
        private final Tokens own;
        private final Routing routing;
        private final List<double[]> expected = new ArrayList<>();
        private final Buffer input;
        private final Buffer dispatched;
        private final Buffer results;
        private final Buffer weights;
        private final Buffer output;

        Trip(TestRows rows, ExpertExchange exchange, int experts, int topK, int step) {
            this.rows = rows;
            this.topK = topK;
            Rank rank = rows.rank();
            List<Tokens> all = IntStream.range(0, rank.mapping().size(Axis.MOE_EP))
                    .mapToObj(member -> new Tokens(member, step, experts, topK))
                    .toList();
            own = all.get(rank.mapping().index(Axis.MOE_EP, rank.worldRank()));
            DoubleStream.Builder products = DoubleStream.builder();
            for (int local = 0; local < exchange.localExperts(); local++) {
                int expert = exchange.firstExpert() + local;
                expected.add(all.stream()
                        .flatMapToDouble(tokens -> rowsFor(expert, tokens))
                        .toArray());
                Arrays.stream(expected.getLast()).forEach(value -> products.add(value * (expert + 1)));
            }
            routing = exchange.route(own.experts, own.count);
            input = rows.of(own.values);
            dispatched = rows.blank(routing.expertRows());
            results = rows.of(products.build().toArray());
            weights = rows.of(own.weights);
            output = rows.blank(own.count);
        }

        private DoubleStream rowsFor(int expert, Tokens tokens) {
            return IntStream.range(0, tokens.experts.length)
                    .filter(choice -> tokens.experts[choice] == expert)
                    .mapToObj(choice -> choice / topK * HIDDEN)
                    .flatMapToDouble(start -> Arrays.stream(tokens.values, start, start + HIDDEN));
        }

        void run(ExpertExchange exchange) {
            exchange.dispatch(routing, input, dispatched);
            exchange.combine(routing, results, weights, output);
        }

        void check() {
            double[] received = rows.read(dispatched);
            for (int local = 0; local < expected.size(); local++) {
                int start = routing.firstExpertRow(local) * HIDDEN;
                assertThat(Arrays.copyOfRange(received, start, start + routing.expertRows(local) * HIDDEN))
                        .containsExactly(expected.get(local));
            }
            double[] sums = new double[own.values.length];
            for (int choice = 0; choice < own.experts.length; choice++) {
                int start = choice / topK * HIDDEN;
                for (int i = start; i < start + HIDDEN && own.experts[choice] != NO_EXPERT; i++) {
                    sums[i] += own.weights[choice] * (own.experts[choice] + 1) * own.values[i];
                }
            }
            assertThat(rows.read(output)).containsExactly(sums);
        }
    }

    /** An engine's kernels for fp32, written from the interface's description. */
    private record Kernels(StandInDevice device) implements ExpertKernels {
        @Override
        public void gather(Buffer source, Buffer indices, Buffer target, int hidden, @Nullable DeviceStream stream) {
            launch(stream, () -> {
                int[] rows = ints(indices);
                for (int row = 0; row < rows.length; row++) {
                    device.copy(source, (long) rows[row] * hidden, target, (long) row * hidden, hidden);
                }
            });
        }

        @Override
        public void combine(
                Buffer source,
                Buffer indices,
                Buffer weights,
                Buffer target,
                int hidden,
                int topK,
                @Nullable DeviceStream stream) {
            launch(stream, () -> {
                int[] rows = ints(indices);
                float[] values = floats(source);
                float[] factors = floats(weights);
                float[] sums = new float[(int) target.count()];
                for (int choice = 0; choice < rows.length; choice++) {
                    for (int i = 0; i < hidden && rows[choice] >= 0; i++) {
                        sums[choice / topK * hidden + i] += factors[choice] * values[rows[choice] * hidden + i];
                    }
                }
                device.copy(Buffer.wrap(sums), target);
            });
        }

        private int[] ints(Buffer buffer) {
            assertThat(buffer.kind()).isEqualTo(CUDA);
            return device.resolve(buffer).segment().toArray(JAVA_INT_UNALIGNED);
        }

        private float[] floats(Buffer buffer) {
            assertThat(buffer.kind()).isEqualTo(CUDA);
            return device.resolve(buffer).segment().toArray(JAVA_FLOAT_UNALIGNED);
        }

        private static void launch(@Nullable DeviceStream stream, Runnable kernel) {
            if (stream == null) {
                kernel.run();
            } else {
                stream.enqueue(kernel);
            }
        }
    }
}
