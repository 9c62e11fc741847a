package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Far more ranks than cores: enough for virtual threads, for waiters that only sleep, and for bundled meetings. */
@Timeout(120)
class LargeWorldTest {
    private static final int SIZE = 70;

    @Test
    void membersTradeValuesOfAnyLengthAndThenData() {
        TestBackend sharing = new TestBackend("sharing", true, group -> {
            assertThat(group.share("x".repeat(group.rank()).getBytes(UTF_8)))
                    .map(value -> new String(value, UTF_8))
                    .containsExactlyElementsOf(
                            IntStream.range(0, SIZE).mapToObj("x"::repeat).toList());
            return group.open("cpu");
        });
        Simulation.of(SIZE).with(JoinOptions.builder().backend(sharing).build()).run(rank -> {
            int[] all = new int[SIZE];
            rank.world().allGather(Buffer.wrap(new int[] {rank.worldRank()}), Buffer.wrap(all));
            assertThat(all).isEqualTo(IntStream.range(0, SIZE).toArray());
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 41})
    void aMemberThatClosesInsteadOfFormingIsNamedToAll(int absent) {
        CyclicBarrier told = new CyclicBarrier(SIZE - 1);
        Simulation.of(SIZE).run(rank -> {
            if (rank.worldRank() != absent) {
                assertFails(rank::world, Reason.PEER_CLOSED, absent);
                told.await();
            }
        });
    }
}
