package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sends and receives beside collective calls on {@code cpu}. The deadline is far beyond the test's own. */
@Timeout(60)
class TransferMismatchTest {
    private static final long LATE_MILLIS = 50;

    @ParameterizedTest
    @CsvSource({"2, 0, sends to", "2, 15, receives from", "3, 1, sends to", "3, 16, receives from"})
    void aTransferAgainstAPeersCollectiveCallIsAMismatchOnAllRanks(int size, int callsBefore, String transfer) {
        Simulation.of(size).run(rank -> {
            Communicator world = rank.world();
            Buffer buffer = Buffer.wrap(new float[3]);
            for (int call = 0; call < callsBefore; call++) {
                world.allReduce(buffer, SUM);
            }
            Batch batch = transfer.equals("sends to") ? new Batch().send(buffer, 1) : new Batch().receive(buffer, 1);
            Runnable call = rank.worldRank() == 0 ? () -> world.exchange(batch) : () -> world.allReduce(buffer, SUM);

            assertFails(call::run, Reason.MISMATCH, 0, 1)
                    .hasMessageContaining("rank 0 " + transfer + " rank 1, but rank 1 called all-reduce(3 fp32, sum)");
        });
    }

    @Test
    void aSendThatIsEarlyOrWhosePeerIsBusyWaitsThoughOthersHaveGoneOnToACollectiveCall() {
        Simulation.of(4).run(rank -> {
            Communicator world = rank.world();
            int[] value = {rank.worldRank() + 1};
            Buffer buffer = Buffer.wrap(value);
            switch (rank.worldRank()) {
                case 0 -> world.send(buffer, 1);
                case 1 -> {
                    world.receive(buffer, 2);
                    world.receive(buffer, 0);
                }
                case 2 -> {
                    Thread.sleep(LATE_MILLIS);
                    world.send(buffer, 1);
                }
                default -> {}
            }
            world.allReduce(buffer, SUM);
            assertThat(value).containsExactly(1 + 1 + 3 + 4);
        });
    }

    @Test
    void aPeerThatHasFinishedItsPartOfABatchMayGoOn() {
        Simulation.of(3).run(rank -> {
            Communicator world = rank.world();
            int[] value = {rank.worldRank() + 1};
            Buffer buffer = Buffer.wrap(value);
            if (rank.worldRank() == 0) {
                world.exchange(new Batch().send(buffer, 1).send(buffer, 2));
            } else {
                Thread.sleep(rank.worldRank() * LATE_MILLIS);
                world.receive(buffer, 0);
            }
            world.allReduce(buffer, SUM);
            assertThat(value).containsExactly(3);
        });
    }
}
