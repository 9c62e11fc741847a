package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.CommunicationException;
import dev.muster.fixtures.FailureAssertions;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Which algorithm runs a call, and how a user names one. */
class AlgorithmChoiceTest {
    private static JoinOptions.Builder naming(String algorithms) {
        return JoinOptions.builder().environment(Map.of("MUSTER_ALGORITHM", algorithms));
    }

    private static String allReduce(Rank rank, int count) {
        int[] values = new int[count];
        Arrays.fill(values, rank.worldRank());
        rank.world().allReduce(Buffer.wrap(values), ReduceOp.MAX);
        assertThat(IntStream.of(values).distinct()).containsExactly(rank.worldSize() - 1);
        return rank.world().lastAlgorithm();
    }

    private static String broadcast(Rank rank, int count) {
        rank.world().broadcast(Buffer.wrap(new int[count]), 0);
        return rank.world().lastAlgorithm();
    }

    @Test
    void aSmallGroupOnANetworkTakesFewStepsForSmallCallsAndFewBytesForLargeOnes() {
        Simulation.of(4)
                .with(JoinOptions.builder().backend("tcp").build())
                .run(rank -> assertThat(List.of(
                                allReduce(rank, 8),
                                allReduce(rank, 1 << 18),
                                broadcast(rank, 8),
                                broadcast(rank, 1 << 20)))
                        .containsExactly("one-shot", "two-shot", "direct", "pipelined-chain"));
    }

    /** So many members also announce their calls in two rounds. */
    @Test
    void aLargeGroupOnANetworkTakesLogarithmicStepsAndStillSeesAMismatch() {
        Simulation.of(32).with(JoinOptions.builder().backend("tcp").build()).run(rank -> {
            assertThat(List.of(allReduce(rank, 8), allReduce(rank, 4096), broadcast(rank, 8)))
                    .containsExactly("bruck", "bruck-two-shot", "binomial-tree");
            rank.world().barrier();

            assertThatExceptionOfType(CommunicationException.class)
                    .isThrownBy(() -> broadcast(rank, rank.worldRank() == 21 ? 9 : 8))
                    .satisfies(
                            failure -> assertThat(failure.reason()).isEqualTo(CommunicationException.Reason.MISMATCH))
                    .withMessageContainingAll("broadcast(8 int32", "broadcast(9 int32");
        });
    }

    @Test
    void aNamedAlgorithmReplacesTheBackendsOwnWhereItApplies() {
        Simulation.of(3).with(naming("bruck, mapped-two-shot").build()).run(rank -> {
            assertThat(List.of(allReduce(rank, 8), allReduce(rank, 1 << 18), broadcast(rank, 8)))
                    .containsExactly("bruck", "mapped-two-shot", "staged-one-shot");
            assertThat(rank.world().capabilities().properties())
                    .containsExactly(Property.RANK_ORDER, Property.FP32_ACCUMULATION, Property.DEATH_DETECTION);
        });
    }

    @Test
    void anUnknownNameIsRefusedWithTheKnownOnes() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Muster.join(naming("ring").build()))
                .withMessageContainingAll("no algorithm 'ring'", "bruck", "staged-one-shot");
    }

    @Test
    void membersThatNameDifferentAlgorithmsAreAllTold() {
        Simulation.of(2)
                .with(rank -> naming(rank == 0 ? "bruck" : "").build())
                .run(
                        rank -> FailureAssertions.assertFails(rank::world, CommunicationException.Reason.MISMATCH, 1)
                                .hasMessageContaining(
                                        "rank 0 asks for any backend with the algorithms [bruck], but rank 1 asks for any backend"));
    }
}
