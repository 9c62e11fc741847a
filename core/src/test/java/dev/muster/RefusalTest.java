package dev.muster;

import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.ReduceOp.MAX;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Only one member makes the bad calls, so a refusal that had disturbed the group would fail the last call. */
class RefusalTest {
    private static void refused(String message, ThrowingCallable call) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }

    private static void assertStillWorks(Communicator group) {
        int[] one = {1};
        group.allReduce(Buffer.wrap(one), Buffer.wrap(one), SUM);
        assertThat(one).containsExactly(group.size());
    }

    @Test
    void badArgumentsFailNothing() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            Buffer a = rank.allocate(FP32, 8);
            Buffer b = rank.allocate(FP32, 8);
            if (rank.worldRank() == 0) {
                refuseShapes(world, a, b);
                refuseOverlaps(world, a);
                refuseBatches(world, a, b);
                refused("fp32 and int32", () -> world.allReduce(a, b.viewAs(INT32), SUM));
                refused(
                        "read-only",
                        () -> world.allReduce(a, Buffer.wrap(b.segment().asReadOnly(), FP32), SUM));
                refused("CUDA", () -> world.allReduce(a, Buffer.wrap(MemoryKind.CUDA, 0x1000, FP32, 8), SUM));
                refused("null", () -> world.gather(a, null, 0));
                refused("is the root", () -> world.receiveMessage(0));
                try (Arena arena = Arena.ofConfined()) {
                    Buffer confined = Buffer.wrap(arena.allocate(32), FP32);
                    refused("confined", () -> world.on(rank.newStream()).allReduce(confined, b, SUM));
                }
                b.close();
                assertThatIllegalStateException().isThrownBy(() -> world.allReduce(a, b, SUM));
            }
            assertStillWorks(world);
        });
    }

    private static void refuseShapes(Communicator world, Buffer a, Buffer b) {
        refused("needs a buffer of 16", () -> world.allGather(a, b));
        refused("5 elements at offset 4", () -> world.allReduce(a, 4, b, 0, 5, SUM));
        refused("-1 elements", () -> world.allReduce(a, 0, b, 0, -1, SUM));
        refused("2 blocks of", () -> world.allToAll(a, 0, b, 0, Long.MIN_VALUE));
        refused("3 counts", () -> world.allGather(a, b, new long[3]));
        refused("for rank 1", () -> world.allGather(a, b, new long[] {1, Long.MAX_VALUE}));
        refused("send itself", () -> world.allToAll(a, b, new long[] {1, 1}, new long[] {2, 1}));
    }

    private static void refuseOverlaps(Communicator world, Buffer a) {
        refused("same element", () -> world.allReduce(a, 0, a, 1, 4, SUM));
        refused("this rank's block", () -> world.allGather(a, 4, a, 0, 4));
        refused("this rank's block", () -> world.reduceScatter(a, 0, a, 4, 4, SUM));
        refused("never in place", () -> world.allToAll(a, a));
    }

    private static void refuseBatches(Communicator world, Buffer a, Buffer b) {
        refused("peer 2", () -> world.send(a, 2));
        refused("to itself", () -> world.send(a, 0));
        refused("overlap", () -> world.exchange(new Batch().send(a, 1).receive(a, 1)));
        refused("does not match", () -> world.exchange(new Batch().send(a, 0).receive(b, 0, 4, 0)));
    }

    @Test
    void aStreamRefusesAReadOnlyDestinationAtOnce() {
        Simulation.of(1).run(rank -> {
            DeviceStream stream = rank.newStream();
            Buffer source = rank.allocate(FP32, 8);
            Buffer readOnly = Buffer.wrap(rank.allocate(FP32, 8).segment().asReadOnly(), FP32);
            refused("read-only", () -> stream.copy(source, readOnly));
            refused("read-only", () -> stream.reduce(source, 0, 2, readOnly, 0, 4, SUM));
            stream.synchronize();
        });
    }

    @Test
    void aWorldRankGivenAsRootIsTranslated() {
        Simulation.of(4).run(rank -> {
            if (rank.worldRank() >= 2) {
                Communicator upper = rank.group("upper", List.of(2, 3));
                refused("world rank 2 is 0 here", () -> upper.broadcast(Buffer.wrap(new int[1]), 2));
            }
        });
    }

    @Test
    void whatABackendDoesNotDeclareIsRefused() {
        TestBackend narrow = new TestBackend("narrow", true, group -> group.open("cpu"));
        Simulation.of(2).with(JoinOptions.builder().backend(narrow).build()).run(rank -> {
            Buffer ints = Buffer.wrap(new int[1]);
            refused("'narrow' does not support fp32", () -> rank.world().broadcast(ints.viewAs(FP32), 0));
            refused("'narrow' does not support max", () -> rank.world().allReduce(ints, ints, MAX));
            assertStillWorks(rank.world());
        });
    }

    @Test
    void aSecondThreadIsRefusedWhileTheFirstIsInACall() {
        CountDownLatch refused = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 0) {
                Thread first = Threads.startAndAwaitSleep(world::barrier);
                assertThatIllegalStateException().isThrownBy(world::barrier).withMessageContaining("in use");
                refused.countDown();
                first.join();
            } else {
                refused.await();
                world.barrier();
            }
            assertStillWorks(world);
        });
    }
}
