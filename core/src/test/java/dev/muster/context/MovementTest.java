package dev.muster.context;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.Rank;
import dev.muster.context.Sharding.Chunk;
import dev.muster.fixtures.StandInBackend;
import dev.muster.fixtures.StandInDevice;
import dev.muster.mapping.ContextSettings.AllGather;
import dev.muster.mapping.ContextSettings.Halo;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.scan.Direction;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Splitting, gathering and halos, on tensors whose every element says where it belongs. */
class MovementTest {
    private static final StepLayout SCALARS = StepLayout.rows(1);
    private static final List<StepLayout> LAYOUTS = List.of(
            StepLayout.along(0, 0, 3), StepLayout.along(1, 2, 0, 3), StepLayout.along(2, 2, 2, 0), StepLayout.rows(0));

    /** The position of a step that a halo has no source for. */
    private static final int NONE = -1;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    void everyWayMovesEveryStepToItsPlace(int ranks) {
        ScanCases.world(ranks).run(rank -> checkEveryWay(rank, MemoryKind.HOST, null));
    }

    @Test
    void callsMayBeEnqueued() {
        ScanCases.world(3).run(rank -> checkEveryWay(rank, MemoryKind.HOST, rank.newStream()));
    }

    @Test
    void memoryMayBeOutOfTheHostsReach() {
        ScanCases.world(3)
                .with(ScanCases.options()
                        .backend(new StandInBackend())
                        .provider(new StandInDevice.Provider())
                        .build())
                .run(rank -> {
                    checkEveryWay(rank, MemoryKind.CUDA, null);
                    ContextParallel cp =
                            ContextParallel.builder(rank).kind(MemoryKind.CUDA).build();
                    assertThat(cp.scanKernel()).isEmpty();
                    assertThatIllegalStateException()
                            .isThrownBy(() -> cp.scan(Sharding.contiguous(3, 3), Direction.FORWARD))
                            .withMessageContaining("gatherSummaries");
                });
    }

    @ParameterizedTest
    @EnumSource
    void aHaloMaySpanSeveralRanks(Halo way) {
        assertThat(leftHalos(way, Sharding.ofLengths(1, 1, 6), 3))
                .containsExactly(new int[] {0, 0, 0}, new int[] {0, 0, 1}, new int[] {0, 1, 2});
        assertThat(leftHalos(way, Sharding.ofLengths(1, 1, 6), 0)).containsExactly(new int[0], new int[0], new int[0]);
    }

    @ParameterizedTest
    @EnumSource
    void noHaloCrossesTheEdgeOfAPackedSequence(Halo way) {
        int[] halo = leftHalos(way, Sharding.contiguous(128, 2).packed(37, 51, 40), 30)
                .get(1);

        assertThat(halo).hasSize(30).startsWith(0, 0, 0, 38, 39).endsWith(63, 64);
    }

    /** Returns each member's left halo of the sequence 1, 2, 3, ... */
    private static List<int[]> leftHalos(Halo way, Sharding sharding, int steps) {
        return ScanCases.world(sharding.memberCount()).call(rank -> {
            ContextParallel cp =
                    ContextParallel.builder(rank).settings(s -> s.halo(way)).build();
            int[] shard = Arrays.stream(ScanCases.positions(sharding, cp.rank()))
                    .map(p -> p + 1)
                    .toArray();
            int[] halo = new int[steps];
            Arrays.fill(halo, -1);
            cp.leftHalo(sharding, SCALARS, Buffer.wrap(shard), steps, Buffer.wrap(halo));
            return halo;
        });
    }

    @Test
    void aRefusalSaysWhatIsWrongAndFailsNothing() {
        ScanCases.world(2).run(rank -> {
            ContextParallel cp = ContextParallel.of(rank);
            Sharding sharding = Sharding.contiguous(4, 2);
            Buffer shard = Buffer.wrap(new float[] {rank.worldRank(), 7});
            float[] all = new float[4];
            Buffer whole = Buffer.wrap(all);

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cp.gather(sharding, SCALARS, whole, shard))
                    .withMessageContaining("the shard must hold 2 fp32 in HOST memory, but is a host buffer of 4 fp32");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cp.gather(Sharding.contiguous(4, 3), SCALARS, shard, whole))
                    .withMessageContaining("for 3 members, but the group has 2");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cp.split(sharding, SCALARS, whole, whole.slice(1, 2)))
                    .withMessageContaining("the whole sequence and the shard overlap");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cp.rightHalo(sharding, SCALARS, shard, -1, whole))
                    .withMessageContaining("-1");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cp.scan(
                            sharding,
                            Direction.FORWARD,
                            Recurrence.ofVectors(1, 1, shard, shard, Buffer.wrap(new double[2]))))
                    .withMessageContaining("the states must hold 2 fp32");

            cp.gather(sharding, SCALARS, shard, whole);
            assertThat(all).containsExactly(0, 7, 1, 7);
            cp.close();
            assertThatIllegalStateException()
                    .isThrownBy(() -> cp.gather(sharding, SCALARS, shard, whole))
                    .withMessageContaining("closed");
        });
    }

    private static void checkEveryWay(Rank rank, MemoryKind kind, @Nullable DeviceStream stream) {
        for (AllGather way : AllGather.values()) {
            Halo halo = way == AllGather.P2P ? Halo.P2P : Halo.COLLECTIVE;
            try (ContextParallel cp = ContextParallel.builder(rank)
                    .kind(kind)
                    .settings(s -> s.allGather(way).halo(halo))
                    .build()) {
                ContextOperations calls = stream == null ? cp : cp.on(stream);
                for (Sharding sharding : ScanCases.shardings(cp.size())) {
                    LAYOUTS.forEach(layout -> new Trial(calls, rank.device(kind), stream, sharding, layout).check());
                }
            }
        }
    }

    private record Trial(
            ContextOperations cp, Device device, @Nullable DeviceStream stream, Sharding sharding, StepLayout layout) {
        void check() {
            int[] all = tensor(IntStream.range(0, (int) sharding.length()).toArray());
            int[] own = tensor(ScanCases.positions(sharding, cp.rank()));
            int[] before = halos(5, true);
            int[] after = halos(2, false);
            int[] ownSpans = spans(true);
            int[] allSpans = spans(false);
            try (Buffer whole = load(all);
                    Buffer shard = spoiled(own);
                    Buffer gathered = spoiled(all);
                    Buffer left = spoiled(before);
                    Buffer right = spoiled(after);
                    Buffer rightAlone = spoiled(after);
                    Buffer summary = load(ownSpans);
                    Buffer summaries = spoiled(allSpans)) {
                cp.split(sharding, layout, whole, shard);
                cp.gather(sharding, layout, shard, gathered);
                cp.halos(sharding, layout, shard, 5, left, 2, right);
                cp.rightHalo(sharding, layout, shard, 2, rightAlone);
                cp.gatherSummaries(sharding, 2, summary, summaries);
                if (stream != null) {
                    stream.synchronize();
                }
                assertHolds("shard", shard, own);
                assertHolds("whole", gathered, all);
                assertHolds("left halo", left, before);
                assertHolds("right halo", right, after);
                assertHolds("right halo alone", rightAlone, after);
                assertHolds("summaries", summaries, allSpans);
            }
        }

        private int[] spans(boolean onlyOwn) {
            return sharding.spans().stream()
                    .filter(span -> !onlyOwn || span.steps().member() == cp.rank())
                    .flatMapToInt(span ->
                            IntStream.of(span.sequence(), (int) span.steps().start()))
                    .toArray();
        }

        private int[] halos(int steps, boolean left) {
            return sharding.chunks(cp.rank()).stream()
                    .map(chunk -> IntStream.range(0, steps).map(i -> source(chunk, left, left ? i - steps : i)))
                    .flatMapToInt(positions -> Arrays.stream(tensor(positions.toArray())))
                    .toArray();
        }

        private int source(Chunk chunk, boolean left, int distance) {
            long position = (left ? chunk.start() : chunk.end()) + distance;
            long nearest = left ? chunk.start() : chunk.end() - 1;
            boolean together = IntStream.rangeClosed(0, sharding.sequenceCount())
                    .mapToLong(sharding::sequenceStart)
                    .allMatch(edge -> (position < edge) == (nearest < edge));
            return chunk.length() > 0 && together ? (int) position : NONE;
        }

        private int[] tensor(int[] positions) {
            int inner = (int) layout.inner();
            return IntStream.range(0, (int) layout.count(positions.length))
                    .map(i -> {
                        int position = positions[i / inner % positions.length];
                        return position == NONE
                                ? 0
                                : 10_000 * (i / inner / positions.length + 1) + 10 * position + i % inner;
                    })
                    .toArray();
        }

        private Buffer spoiled(int[] like) {
            return load(Arrays.stream(like).map(_ -> -7).toArray());
        }

        /** Moves the integers as fp32, which every backend has. */
        private Buffer load(int[] values) {
            Buffer buffer = device.allocate(DataType.FP32, values.length);
            device.copy(Buffer.wrap(values).viewAs(DataType.FP32), buffer);
            return buffer;
        }

        private void assertHolds(String what, Buffer buffer, int[] expected) {
            int[] actual = new int[expected.length];
            device.copy(buffer, Buffer.wrap(actual).viewAs(DataType.FP32));
            assertThat(actual)
                    .as("%s of %s, %s, %s", what, sharding, layout, cp)
                    .isEqualTo(expected);
        }
    }
}
