package dev.muster.layout;

import static dev.muster.layout.TestRows.HIDDEN;
import static dev.muster.mapping.Axis.ATTENTION_CP;
import static dev.muster.mapping.Axis.ATTENTION_DP;
import static dev.muster.mapping.Axis.ATTENTION_TP;
import static dev.muster.mapping.Axis.DENSE_TP;
import static dev.muster.mapping.Axis.MOE_TP;
import static dev.muster.mapping.Axis.MOE_TP_EP;
import static dev.muster.memory.DataType.FP32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.JoinOptions;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.StandInGpus;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Layer;
import dev.muster.mapping.Mapping;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TokenLayoutTest {
    @Test
    void ranksOwnEqualPartsOfTheirReplica() {
        RankMap mapping = plan(4, 2, 1, MOE_TP, 4).mapping().orElseThrow();
        TokenCounts counts = TokenCounts.of(mapping, 4, 4);

        assertThat(mapping.group(MOE_TP_EP, 0).stream().map(counts::ownedRows)).containsExactly(2, 2, 2, 2);
        assertThat(counts.rows(MOE_TP_EP, 3)).isEqualTo(8);
        assertThat(counts.firstOwnedRow(MOE_TP_EP, 3)).isEqualTo(6);
        assertThat(counts.firstOwnedRow(ATTENTION_TP, 3)).isEqualTo(2);
    }

    @Test
    void theRemainderGoesToTheLowestRanks() {
        TokenCounts counts = TokenCounts.of(plan(6, 3, 1, DENSE_TP, 2).mapping().orElseThrow(), 5, 1);

        assertThat(IntStream.range(0, 6).map(counts::ownedRows)).containsExactly(2, 2, 1, 1, 0, 0);
    }

    @ParameterizedTest(name = "world {0}, attention tp {1} cp {2}, {3} {4}, rows {5}")
    @CsvSource({
        "4, 2, 1, MOE_TP,   4, 4 4",
        "8, 2, 2, DENSE_TP, 4, 3 0 5 1",
        "6, 2, 1, DENSE_TP, 3, 5 0 4",
        "6, 3, 2, DENSE_TP, 2, 1 7",
        "4, 2, 1, DENSE_TP, 2, 3 0",
        "4, 4, 1, DENSE_TP, 1, 6",
        "3, 1, 1, DENSE_TP, 3, 0 2 0",
        "4, 2, 1, DENSE_TP, 4, 0 0",
        "1, 1, 1, DENSE_TP, 1, 2",
    })
    void eachRowIsSummedOnceEachWay(int world, int tp, int cp, Axis axis, int size, String rows) {
        int[] shardRows =
                Arrays.stream(rows.split(" ")).mapToInt(Integer::parseInt).toArray();

        Simulation.of(plan(world, tp, cp, axis, size))
                .with(StandInGpus.options())
                .run(rank -> {
                    for (MemoryKind kind : MemoryKind.values()) {
                        roundTrip(new TestRows(rank, kind, FP32), axis, shardRows, false);
                        roundTrip(new TestRows(rank, kind, FP32), axis, shardRows, true);
                    }
                });
    }

    @ParameterizedTest
    @EnumSource(names = {"FP64", "FP16", "BF16"})
    void everyFloatingTypeMoves(DataType type) {
        Simulation.of(plan(4, 2, 1, MOE_TP, 4))
                .run(rank -> roundTrip(new TestRows(rank, MemoryKind.HOST, type), MOE_TP_EP, new int[] {3, 1}, false));
    }

    @Test
    void groupsMayBeInAnyOrder() {
        Mapping shuffled = new Mapping() {
            @Override
            public String name() {
                return "shuffled";
            }

            @Override
            public RankMap plan(MappingRequest request) {
                return RankMap.builder(6)
                        .size(ATTENTION_TP, 2)
                        .size(ATTENTION_DP, 3)
                        .size(Axis.VISION_TP, 2)
                        .size(DENSE_TP, 2)
                        .size(Axis.DENSE_DP, 3)
                        .size(MOE_TP, 6)
                        .order(Layer.ATTENTION, List.of(3, 0, 5, 1, 2, 4))
                        .order(Layer.DENSE, List.of(3, 0, 1, 5, 2, 4))
                        .build();
            }
        };

        Simulation.of(Plan.builder().worldSize(6).mappingPlanner(shuffled).build())
                .run(rank ->
                        roundTrip(new TestRows(rank, MemoryKind.HOST, FP32), DENSE_TP, new int[] {3, 5, 1}, false));
    }

    @ParameterizedTest
    @CsvSource({
        "2, attention.tp all-reduce;dense.tp all-reduce",
        "4, attention.tp reduce-scatter;dense.tp all-gather;dense.tp reduce-scatter;attention.tp all-gather"
    })
    void allReduceIsUsedWhereTheGroupsCoincide(int denseTp, String expected) {
        List<String> calls = new CopyOnWriteArrayList<>();
        JoinOptions heard = JoinOptions.builder()
                .listener((group, operation, _, _) -> calls.add(group + " " + operation))
                .build();

        Simulation.of(plan(4, 2, 1, DENSE_TP, denseTp))
                .with(rank -> rank == 0 ? heard : JoinOptions.defaults())
                .run(rank -> {
                    TokenLayout dense = layouts(rank).layout(DENSE_TP);
                    TokenCounts counts = TokenCounts.of(rank.mapping(), 3, 1);
                    dense.fromAttention(counts, Buffer.wrap(new float[99]), Buffer.wrap(new float[99]));
                    dense.toAttention(counts, Buffer.wrap(new float[99]), Buffer.wrap(new float[99]));
                });

        assertThat(calls).containsExactly(expected.split(";"));
    }

    @Test
    void namedLayoutsProgressWhileOthersWait() {
        Simulation.of(plan(2, 2, 1, DENSE_TP, 1)).run(rank -> {
            TokenLayout prefill = layouts(rank).layout(DENSE_TP);
            TokenLayout decode = TokenLayouts.builder(rank, FP32, HIDDEN)
                    .name("decode")
                    .build()
                    .layout(DENSE_TP);
            TokenCounts counts = TokenCounts.of(rank.mapping(), 2);
            float[] late = new float[HIDDEN];
            float[] early = new float[HIDDEN];
            Semaphore gate = new Semaphore(0);
            DeviceStream stream = rank.newStream();
            stream.enqueue(gate::acquireUninterruptibly);

            prefill.on(stream).fromAttention(counts, Buffer.wrap(new float[] {1, 1, 1, 1, 1, 1}), Buffer.wrap(late));
            decode.fromAttention(counts, Buffer.wrap(new float[] {2, 2, 2, 2, 2, 2}), Buffer.wrap(early));

            assertThat(early).containsOnly(4);
            assertThat(late).containsOnly(0);
            gate.release();
            stream.synchronize();
            assertThat(late).containsOnly(2);
        });
    }

    @Test
    void badCountsAreRefusedOnEveryRank() {
        Simulation.of(plan(4, 2, 1, DENSE_TP, 4)).run(rank -> {
            TokenLayouts layouts = layouts(rank);

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> layouts.exchangeCounts(rank.worldRank() == 3 ? 5 : 4))
                    .withMessageContaining("[2, 3]")
                    .withMessageContaining("[4, 5]");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> layouts.exchangeCounts(rank.worldRank() < 2 ? 1 : -1))
                    .withMessageContaining("-1 rows");
            assertThat(layouts.exchangeCounts(3).rows(DENSE_TP, 0)).isEqualTo(6);
        });
    }

    @Test
    void aRefusedMoveLeavesTheGroupsInStep() {
        Simulation.of(plan(2, 1, 1, DENSE_TP, 2)).run(rank -> {
            TokenLayouts layouts = layouts(rank);
            TokenLayout dense = layouts.layout(DENSE_TP);
            TokenCounts counts = TokenCounts.of(rank.mapping(), 1, 1);
            Buffer large = Buffer.wrap(new float[2 * HIDDEN]);
            if (rank.worldRank() == 0) {
                TokenCounts foreign =
                        TokenCounts.of(plan(2, 2, 1, DENSE_TP, 2).mapping().orElseThrow(), 2);
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> dense.fromAttention(counts, large, Buffer.wrap(new float[HIDDEN])))
                        .withMessageContaining("destination needs room for 2 rows of 3 fp32");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> dense.toAttention(counts, Buffer.wrap(new double[99]), large))
                        .withMessageContaining("fp64");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> dense.toAttention(counts, large, large))
                        .withMessageContaining("overlap");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> dense.toAttention(foreign, large, Buffer.wrap(new float[99])))
                        .withMessageContaining("attention.tp=2");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> layouts.layout(Axis.MOE_EP))
                        .withMessageContaining("MOE_TP_EP");
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> TokenCounts.of(rank.mapping(), 1))
                        .withMessageContaining("need 2 row counts");
            }

            roundTrip(new TestRows(rank, MemoryKind.HOST, FP32), DENSE_TP, new int[] {1, 1}, false);
        });
    }

    /** Member m of a group adds m + 1 times each element's number, so a missing or repeated term shows. */
    private static void roundTrip(TestRows rows, Axis axis, int[] shardRows, boolean enqueued) {
        Rank rank = rows.rank();
        RankMap mapping = rank.mapping();
        int self = rank.worldRank();
        List<List<Integer>> owned = deal(mapping, shardRows);
        List<Integer> shard = held(mapping.group(ATTENTION_TP, self), owned);
        List<Integer> held = held(mapping.group(axis, self), owned);
        TokenLayouts layouts = TokenLayouts.builder(rank, rows.type(), HIDDEN)
                .kind(rows.kind())
                .build();
        DeviceStream stream = rank.device(rows.kind()).newStream();
        TokenLayout layout = enqueued ? layouts.layout(axis).on(stream) : layouts.layout(axis);
        double[] attentionPart = elements(shard, mapping.index(ATTENTION_TP, self) + 1);
        Buffer attentionOutput = rows.of(attentionPart);
        Buffer layerInput = rows.blank(held.size());
        Buffer layerOutput = rows.of(elements(held, mapping.index(axis, self) + 1));
        Buffer attentionInput = rows.blank(shard.size());

        TokenCounts counts = layouts.exchangeCounts(shard.size());
        layout.fromAttention(counts, attentionOutput, layerInput);
        layout.toAttention(counts, layerOutput, attentionInput);
        stream.synchronize();

        assertThat(counts.rows(axis, self)).isEqualTo(held.size());
        assertThat(held.subList(counts.firstOwnedRow(axis, self), held.size()).stream()
                        .limit(counts.ownedRows(self)))
                .containsExactlyElementsOf(owned.get(self));
        assertThat(rows.read(layerInput)).containsExactly(elements(held, sumTo(mapping.size(ATTENTION_TP))));
        assertThat(rows.read(attentionInput)).containsExactly(elements(shard, sumTo(mapping.size(axis))));
        assertThat(rows.read(attentionOutput)).containsExactly(attentionPart);
    }

    /** Numbers all rows, and returns those of each rank. */
    private static List<List<Integer>> deal(RankMap mapping, int[] shardRows) {
        List<List<Integer>> owned = IntStream.range(0, mapping.worldSize())
                .<List<Integer>>mapToObj(_ -> new ArrayList<>())
                .toList();
        int next = 0;
        for (int shard = 0; shard < shardRows.length; shard++) {
            List<Integer> members = mapping.groups(ATTENTION_TP).get(shard);
            int left = shardRows[shard];
            for (int member = 0; member < members.size(); member++) {
                for (int share = Math.ceilDiv(left, members.size() - member); share > 0; share--, left--) {
                    owned.get(members.get(member)).add(next++);
                }
            }
        }
        return owned;
    }

    private static List<Integer> held(List<Integer> members, List<List<Integer>> owned) {
        return members.stream().flatMap(member -> owned.get(member).stream()).toList();
    }

    private static double[] elements(List<Integer> rows, int factor) {
        return rows.stream()
                .flatMapToInt(row -> IntStream.rangeClosed(row * HIDDEN + 1, (row + 1) * HIDDEN))
                .mapToDouble(number -> (double) number * factor)
                .toArray();
    }

    private static int sumTo(int n) {
        return n * (n + 1) / 2;
    }

    private static TokenLayouts layouts(Rank rank) {
        return TokenLayouts.builder(rank, FP32, HIDDEN).build();
    }

    private static Plan plan(int world, int tp, int cp, Axis axis, int size) {
        return Plan.builder()
                .worldSize(world)
                .size(ATTENTION_TP, tp)
                .size(ATTENTION_CP, cp)
                .size(axis, size)
                .build();
    }
}
