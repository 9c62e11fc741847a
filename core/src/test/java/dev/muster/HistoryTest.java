package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.memory.ReduceOp.SUM;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The calls that an error shows. */
class HistoryTest {
    @Test
    void aTimeoutNamesTheRankThatSkippedACallAndShowsWhereBothWere() {
        CountDownLatch over = new CountDownLatch(1);
        JoinOptions brief = JoinOptions.builder().timeout(Duration.ofSeconds(3)).build();
        Simulation.of(2).with(brief).run(rank -> {
            Communicator world = rank.world();
            Buffer data = Buffer.wrap(new float[100_000]);
            for (int count : List.of(1, 2, 3, 100_000, 5)) {
                world.allReduce(data, 0, data, 0, count, SUM);
            }
            if (rank.worldRank() == 0) {
                String shared =
                        "#2 all-reduce(3 fp32, sum), #3 all-reduce(100000 fp32, sum), " + "#4 all-reduce(5 fp32, sum)";
                assertFails(world::barrier, Reason.TIMEOUT, 1)
                        .hasMessageEndingWith("\n  last calls of rank 0, oldest first: " + shared + ", #5 barrier"
                                + "\n  last calls of rank 1, oldest first: #1 all-reduce(2 fp32, sum), " + shared);
                over.countDown();
            }
            over.await();
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4, 5, 19})
    void aPeersLastCallsAreInOrderHoweverManyItMade(int calls) {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            for (int call = 0; call < calls; call++) {
                world.barrier();
            }
            if (rank.worldRank() == 0) {
                String last = IntStream.range(Math.max(0, calls - 4), calls)
                        .mapToObj(call -> "#" + call + " barrier")
                        .collect(joining(", "));
                assertFails(world::barrier, Reason.PEER_CLOSED, 1)
                        .hasMessageEndingWith("last calls of rank 1, oldest first: " + last);
            }
        });
    }

    @Test
    void sendsAndReceivesAreShownWithTheirPeers() {
        Simulation.of(2).run(rank -> {
            Communicator pair = rank.group("reversed", List.of(1, 0));
            Buffer data = Buffer.wrap(new int[7]);
            if (rank.worldRank() == 0) {
                pair.send(data, 0);
                pair.exchange(new Batch().receive(data, 0, 3, 0).receive(data, 3, 4, 0));
                assertFails(pair::barrier, Reason.PEER_CLOSED, 1)
                        .hasMessageContainingAll(
                                "rank 0, oldest first: send(7 int32 to 0), receive(3 int32 from 0) and 1 more, #0",
                                "rank 1, oldest first: receive(7 int32 from 1), send(3 int32 to 1) and 1 more");
            } else {
                pair.receive(data, 1);
                pair.exchange(new Batch().send(data, 0, 3, 1).send(data, 3, 4, 1));
            }
        });
    }

    @Test
    void aMessageIsShownAsOneWithItsLength() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                world.broadcastMessage(new byte[20]);
                assertFails(world::barrier, Reason.PEER_CLOSED, 1)
                        .hasMessageContainingAll(
                                "rank 0, oldest first: #0 broadcastMessage(20 bytes), #1 barrier",
                                "rank 1, oldest first: #0 receiveMessage(root 0)");
            } else {
                assertThat(world.receiveMessage(0)).isPresent();
            }
        });
    }
}
