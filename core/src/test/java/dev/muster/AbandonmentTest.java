package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;

import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.context.ContextParallel;
import dev.muster.context.Recurrence;
import dev.muster.context.Sharding;
import dev.muster.context.StepLayout;
import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.RankContext;
import dev.muster.scan.Direction;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.ScanKernelProvider;
import java.lang.foreign.Arena;
import java.lang.reflect.Proxy;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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

    /** The JVM interrupts a thread only if the close finds it in the middle of an access, so this takes many tries. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBufferThatClosesDuringWorkLeavesOtherGroupsHealthy(boolean localCopy) {
        Simulation.of(2).run(rank -> {
            Communicator healthy = rank.world();
            Buffer other = rank.allocate(FP32, 1 << 18);
            for (int attempt = 0; attempt < 40; attempt++) {
                try (Communicator doomed = rank.group("doomed", healthy.members());
                        Buffer buffer = rank.allocate(FP32, other.count())) {
                    Runnable work = localCopy
                            ? () -> rank.device(MemoryKind.HOST).copy(buffer, other)
                            : () -> doomed.allReduce(buffer, other, SUM);
                    closeDuring(buffer, work);
                }
                assertThat(Thread.currentThread().isInterrupted()).isFalse();
                healthy.barrier();
            }
        });
    }

    private static void closeDuring(Buffer buffer, Runnable work) {
        Thread.ofPlatform().start(() -> {
            LockSupport.parkNanos(2_000_000);
            buffer.close();
        });
        assertThatRuntimeException()
                .isThrownBy(() -> {
                    while (true) {
                        work.run();
                    }
                })
                .withMessageContaining("closed");
    }

    @Test
    void aMemberThatCannotDoItsPartTellsThePeersWhy() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 1) {
                world.fail(new AssertionError("no weights"));
            }
            assertFails(world::barrier, Reason.BACKEND, 1).hasMessageContaining("no weights");
        });
    }

    @Test
    void anErrorInAScanFailsTheGroup() {
        ScanKernel broken = (ScanKernel) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {ScanKernel.class}, (_, method, _) -> {
                    if (method.getName().equals("scan")) {
                        throw new StackOverflowError("in the kernel");
                    }
                    return null;
                });
        JoinOptions options =
                JoinOptions.builder().provider(new Supplying(broken)).build();
        Simulation.of(2).with(options).run(rank -> {
            ContextParallel cp = ContextParallel.builder(rank)
                    .contiguous(2)
                    .settings(settings -> settings.scanBackend("supplied"))
                    .build();
            Recurrence recurrence =
                    Recurrence.ofVectors(1, 1, rank.allocate(FP32, 1), rank.allocate(FP32, 1), rank.allocate(FP32, 1));
            ThrowingCallable scan = () -> cp.scan(Sharding.contiguous(2, 2), Direction.FORWARD, recurrence);
            if (rank.worldRank() == 0) {
                assertThatExceptionOfType(StackOverflowError.class).isThrownBy(scan);
            } else {
                assertFails(scan, Reason.BACKEND, 0).hasMessageContaining("in the kernel");
            }
        });
    }

    @Test
    void aContextCallThatIsRefusedBecauseAnotherThreadHasTheGroupFailsNothing() {
        CountDownLatch refused = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            ContextParallel cp = ContextParallel.builder(rank).contiguous(2).build();
            FutureTask<Void> barrier = new FutureTask<>(cp.group()::barrier, null);
            if (rank.worldRank() == 0) {
                Buffer shard = rank.allocate(FP32, 1);
                Buffer whole = rank.allocate(FP32, 2);
                Threads.startAndAwaitSleep(barrier);
                assertThatRuntimeException()
                        .isThrownBy(() -> cp.gather(Sharding.contiguous(2, 2), StepLayout.rows(1), shard, whole))
                        .withMessageContaining("is in use by");
                refused.countDown();
            } else {
                refused.await();
                barrier.run();
            }
            barrier.get();
        });
    }

    private record Supplying(ScanKernel kernel) implements ScanKernelProvider {
        @Override
        public String name() {
            return "supplied";
        }

        @Override
        public ScanKernel open(RankContext rank) {
            return kernel;
        }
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
