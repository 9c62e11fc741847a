package dev.muster.it.runtime;

import static dev.muster.it.runtime.Failures.assertFails;
import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Simulation;
import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import java.lang.foreign.Arena;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** A member leaves a call other than by finishing it. */
class AbandonmentTest {
    @Test
    void anInterruptEndsAWaitStaysSetAndReachesThePeers() {
        CountDownLatch interrupted = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                FutureTask<Boolean> sleeper = new FutureTask<>(() -> {
                    assertFails(() -> world.receiveMessage(1), Reason.INTERRUPTED, 0);
                    return Thread.interrupted();
                });
                Threads.startAndAwaitSleep(sleeper).interrupt();
                assertThat(sleeper.get()).isTrue();
                interrupted.countDown();
            }
            interrupted.await();
            assertFails(world::barrier, Reason.INTERRUPTED, 0);
        });
    }

    @Test
    void closingFromAnotherThreadEndsTheCall() {
        CountDownLatch closed = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                FutureTask<Void> waiter = new FutureTask<>(() -> assertFails(world::barrier, Reason.ABORTED, 0), null);
                Threads.startAndAwaitSleep(waiter);
                rank.close();
                waiter.get();
                closed.countDown();
            }
            closed.await();
        });
    }

    @Test
    void aMemberThatClosedIsBlamedOnlyIfItWasNeeded() {
        CountDownLatch closed = new CountDownLatch(2);
        Simulation.of(3).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                closed.await();
                assertFails(() -> world.receive(Buffer.wrap(new int[1]), 2), Reason.PEER_CLOSED, 2);
            }
            world.close();
            closed.countDown();
        });
    }

    @Test
    void aRootsCleanCloseLetsOthersFinishTheirExchange() {
        CountDownLatch noticed = new CountDownLatch(1);
        Simulation.of(4).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 1) {
                assertThat(world.receiveMessage(0)).isEmpty();
                noticed.countDown();
            } else if (rank.worldRank() > 1) {
                int peer = rank.worldRank() ^ 1;
                int[] values = {rank.worldRank(), 0};
                Buffer buffer = Buffer.wrap(values);
                noticed.await();
                Thread.sleep(rank.worldRank() == 3 ? 20 : 0);
                world.exchange(new Batch().send(buffer, 0, 1, peer).receive(buffer, 1, 1, peer));
                assertThat(values[1]).isEqualTo(peer);
                assertFails(() -> world.send(buffer, 1), Reason.PEER_CLOSED, 0);
            }
        });
    }

    @Test
    void anArenaThatClosesDuringACallIsAnExceptionOnEveryRank() {
        CountDownLatch closed = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            FutureTask<Void> call;
            try (Arena arena = Arena.ofShared()) {
                Buffer buffer = Buffer.wrap(arena.allocate(4 << 20), FP32);
                call = new FutureTask<>(
                        () -> assertFails(() -> world.allReduce(buffer, buffer, SUM), Reason.BACKEND, 0), null);
                if (rank.worldRank() == 0) {
                    Threads.startAndAwaitSleep(call);
                } else {
                    closed.await();
                    call.run();
                }
            }
            closed.countDown();
            call.get();
        });
    }

    @Test
    void aLentBufferThatClosesDuringACallIsAnExceptionOnEveryRank() {
        CountDownLatch closed = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            Buffer buffer = rank.allocate(FP32, 1 << 20);
            FutureTask<Void> call = new FutureTask<>(
                    () -> assertFails(() -> world.allReduce(buffer, buffer, SUM), Reason.BACKEND, 0), null);
            if (rank.worldRank() == 0) {
                Threads.startAndAwaitSleep(call);
                buffer.close();
                closed.countDown();
            } else {
                closed.await();
                call.run();
            }
            call.get();
        });
    }

    @Test
    void aCallThatAllFinishedStandsThoughAMemberAbortsAtOnce() {
        Simulation.of(3).run(rank -> {
            Buffer buffer = rank.allocate(FP32, 4096);
            for (int round = 0; round < 50; round++) {
                try (Communicator world = rank.world()) {
                    world.allReduce(buffer, 0, buffer, 0, round % 2 == 0 ? 1 : 4096, SUM);
                    if (rank.worldRank() == 2) {
                        world.abort();
                    }
                    assertFails(world::barrier, Reason.ABORTED, 2);
                }
            }
        });
    }
}
