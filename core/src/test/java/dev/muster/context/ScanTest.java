package dev.muster.context;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.CallListener;
import dev.muster.mapping.ContextSettings.AllGather;
import dev.muster.mapping.ContextSettings.Halo;
import dev.muster.memory.Buffer;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.RankContext;
import dev.muster.scan.Direction;
import dev.muster.scan.StateShape.Form;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScanTest {
    private static final int DIMENSION = 8;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    @Tag("thorough")
    void everyCombinationOfSettingsEqualsTheSequentialLoop(int ranks) {
        ScanCases.world(ranks).run(rank -> {
            for (String backend : List.of("java", "aparapi")) {
                for (boolean fused : List.of(false, true)) {
                    for (AllGather allGather : AllGather.values()) {
                        for (Halo halo : Halo.values()) {
                            try (ContextParallel cp = ContextParallel.builder(rank)
                                    .settings(s -> s.scanBackend(backend)
                                            .blockFusion(fused)
                                            .allGather(allGather)
                                            .halo(halo))
                                    .build()) {
                                // A scan has no halo, so the two ways of exchanging one share the directions.
                                checkAll(cp, halo == Halo.P2P ? Direction.REVERSE : Direction.FORWARD);
                            }
                        }
                    }
                }
            }
        });
    }

    private static void checkAll(ContextParallel cp, Direction direction) {
        for (Sharding sharding : ScanCases.shardings(cp.size())) {
            check(cp, sharding, direction, true, true);
            check(cp, sharding, direction, direction == Direction.FORWARD, false);
        }
    }

    private static void check(
            ContextParallel cp, Sharding sharding, Direction direction, boolean initial, boolean last) {
        ScanProblem s = new ScanProblem(Form.MATRIX, DIMENSION, sharding, cp.rank());
        ScanProblem z = new ScanProblem(Form.VECTOR, DIMENSION - 1, sharding, cp.rank());
        cp.scan(sharding, direction, s.recurrence(initial, last), z.recurrence(initial, last));
        s.check(direction, cp);
        z.check(direction, cp);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void noStateCrossesTheEdgeOfAPackedSequence(boolean fused) {
        ScanCases.world(2).run(rank -> {
            ContextParallel cp = ContextParallel.builder(rank)
                    .settings(s -> s.blockFusion(fused))
                    .build();
            for (Direction direction : Direction.values()) {
                check(cp, Sharding.contiguous(128, 2).packed(37, 51, 40), direction, false, true);
            }
        });
    }

    @Test
    void oneBufferMayCarryTheStateFromCallToCall() {
        ScanCases.world(3).run(rank -> {
            ContextParallel cp = ContextParallel.of(rank);
            for (Sharding sharding : ScanCases.shardings(3)) {
                ScanProblem s = new ScanProblem(Form.MATRIX, DIMENSION, sharding, cp.rank());
                cp.scan(sharding, Direction.REVERSE, s.carrying());
                s.check(Direction.REVERSE, cp);
            }
        });
    }

    @Test
    void aScanIsOneAllGatherHoweverLongTheSequence() {
        List<String> calls = new ArrayList<>();
        CallListener listener = (_, operation, bytes, _) -> calls.add(operation + " " + bytes);
        ScanCases.world(3)
                .with(rank -> (rank == 1 ? ScanCases.options().listener(listener) : ScanCases.options()).build())
                .run(rank -> {
                    ContextParallel cp = ContextParallel.of(rank);
                    check(cp, Sharding.contiguous(6, 3), Direction.FORWARD, true, true);
                    check(cp, Sharding.contiguous(200, 3), Direction.FORWARD, true, true);
                });

        // Three members and two heads, each with two matrices of 8 x 8, one of 7 x 7 and a vector of 7.
        String expected = "all-gather " + 3 * 2 * (2 * 64 + 49 + 7) * Float.BYTES;
        assertThat(calls).filteredOn(call -> !call.endsWith(" 3072")).containsExactly(expected, expected);
    }

    @Test
    void onlyTheFirstCallAllocates() {
        AtomicInteger allocations = new AtomicInteger();
        List<Integer> later = ScanCases.world(3)
                .with(rank -> (rank == 1
                                ? ScanCases.options().provider(new Counting(allocations))
                                : ScanCases.options())
                        .build())
                .call(rank -> {
                    ContextParallel cp = ContextParallel.of(rank);
                    int opened = allocations.get();
                    runLayer(cp, 40);
                    int warm = allocations.get();
                    runLayer(cp, 40);
                    runLayer(cp, 23);
                    assertThat(rank.worldRank() != 1 || warm > opened)
                            .as("allocations are counted")
                            .isTrue();
                    return allocations.get() - warm;
                });

        assertThat(later.get(1)).isZero();
    }

    private static void runLayer(ContextParallel cp, int length) {
        Sharding sharding = Sharding.zigzag(length, cp.size());
        Buffer shard = Buffer.wrap(new int[(int) sharding.length(cp.rank())]);
        cp.gather(sharding, StepLayout.rows(1), shard, Buffer.wrap(new int[length]));
        cp.leftHalo(sharding, StepLayout.rows(1), shard, 3, Buffer.wrap(new int[6]));
        check(cp, sharding, Direction.FORWARD, true, true);
    }

    /** The host's device, with a count of the buffers that it allocates. */
    private record Counting(AtomicInteger allocations) implements DeviceProvider {
        @Override
        public String name() {
            return "counting";
        }

        @Override
        public int priority() {
            return Integer.MAX_VALUE;
        }

        @Override
        public MemoryKind kind() {
            return MemoryKind.HOST;
        }

        @Override
        public Device open(RankContext rank) {
            Device host = ServiceLoader.load(DeviceProvider.class).stream()
                    .map(ServiceLoader.Provider::get)
                    .filter(provider -> provider.kind() == MemoryKind.HOST)
                    .findFirst()
                    .orElseThrow()
                    .open(rank);
            return (Device) Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {Device.class}, (_, method, arguments) -> {
                        allocations.addAndGet(method.getName().equals("allocate") ? 1 : 0);
                        return method.invoke(host, arguments);
                    });
        }
    }
}
