package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.ForwardingCollective;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StreamTest {
    /** Holds a stream up until the returned future is completed. */
    private static CompletableFuture<Void> block(DeviceStream stream) {
        CompletableFuture<Void> gate = new CompletableFuture<>();
        stream.enqueue(gate::join);
        return gate;
    }

    @Test
    void anEnqueuedCallHasNotRunUntilItsStreamReachesIt() {
        Simulation.of(2).run(rank -> {
            DeviceStream stream = rank.newStream();
            int[] value = {1};
            CompletableFuture<Void> gate = block(stream);
            rank.world().on(stream).allReduce(Buffer.wrap(value), Buffer.wrap(value), SUM);
            assertThat(stream.isIdle()).isFalse();
            value[0] = 5;
            gate.complete(null);
            stream.synchronize();
            assertThat(value).containsExactly(10);
        });
    }

    @Test
    void callsRunInTheOrderIssuedWhateverTheirStreams() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            DeviceStream slow = rank.newStream();
            int[] first = {1};
            int[] second = {0};
            int[] third = {0};
            CompletableFuture<Void> gate = block(slow);
            world.on(slow).allReduce(Buffer.wrap(first), Buffer.wrap(first), SUM);
            world.on(rank.newStream()).allReduce(Buffer.wrap(first), Buffer.wrap(second), SUM);
            var _ = gate.completeOnTimeout(null, 50, TimeUnit.MILLISECONDS);
            world.allReduce(Buffer.wrap(second), Buffer.wrap(third), SUM);
            assertThat(third).containsExactly(8);
        });
    }

    @Test
    void aBufferClosedUnderEnqueuedWorkGoesOnceThatIsDone() {
        Simulation.of(2).run(rank -> {
            DeviceStream stream = rank.newStream();
            Buffer source = rank.allocate(INT32, 10_000);
            MemorySegment memory = source.segment();
            memory.setAtIndex(JAVA_INT, 9_999, 3);
            int[] result = new int[10_000];
            CompletableFuture<Void> gate = block(stream);
            rank.world().on(stream).allReduce(source, Buffer.wrap(result), SUM);
            source.close();
            gate.complete(null);
            stream.synchronize();
            assertThat(result[9_999]).isEqualTo(6);
            assertThat(memory.scope().isAlive()).isFalse();
        });
    }

    @Test
    @Timeout(30)
    void aBufferThatCannotBeFreedDoesNotHoldUpLaterCalls() {
        Simulation.of(1).run(rank -> {
            DeviceStream stream = rank.newStream();
            CompletableFuture<Void> gate = block(stream);
            try (Buffer buffer = Buffer.owning(MemorySegment.ofArray(new int[1]), INT32, () -> {
                throw new IllegalStateException("still in use");
            })) {
                rank.world().on(stream).broadcast(buffer, 0);
            }
            gate.complete(null);
            assertThatIllegalStateException().isThrownBy(stream::synchronize).withMessage("still in use");
            rank.world().barrier();
        });
    }

    @Test
    void anEventOrdersOneStreamBehindAnother() {
        Simulation.of(1).run(rank -> {
            DeviceStream producer = rank.newStream();
            DeviceStream consumer = rank.newStream();
            int[] parts = new int[2];
            int[] sum = {0};
            CompletableFuture<Void> gate = block(producer);
            producer.copy(Buffer.wrap(new int[] {3, 4}), Buffer.wrap(parts));
            try (DeviceEvent copied = producer.record()) {
                consumer.waitFor(copied);
                consumer.reduce(Buffer.wrap(parts), 0, 2, Buffer.wrap(sum), 0, 1, SUM);
                assertThat(copied.isComplete()).isFalse();
            }
            var _ = gate.completeOnTimeout(null, 50, TimeUnit.MILLISECONDS);
            consumer.synchronize();
            assertThat(sum).containsExactly(7);
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anEventCarriesAFailureBeforeItButNoneAfterIt(boolean alreadyPassed) {
        Simulation.of(1).run(rank -> {
            DeviceStream producer = rank.newStream();
            DeviceStream early = rank.newStream();
            DeviceStream late = rank.newStream();
            CompletableFuture<Void> gate = block(producer);
            DeviceEvent before = producer.record();
            producer.enqueue(() -> {
                throw new IllegalStateException("bad kernel");
            });
            DeviceEvent after = producer.record();
            if (alreadyPassed) {
                gate.complete(null);
                after.synchronize();
            }
            early.waitFor(before);
            late.waitFor(after);
            rank.world().on(late).barrier();
            gate.complete(null);

            early.synchronize();
            assertFails(rank.world()::synchronize, Reason.BACKEND, 0).hasMessageContaining("bad kernel");
            assertThatIllegalStateException().isThrownBy(late::synchronize).withMessage("bad kernel");
        });
    }

    @Test
    void anEnqueuedFailureSurfacesEverywhereItMay() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            DeviceStream stream = rank.newStream();
            world.on(stream).broadcast(Buffer.wrap(new int[1 + rank.worldRank()]), 0);
            assertFails(stream::synchronize, Reason.MISMATCH, 1);
            assertFails(world::check, Reason.MISMATCH, 1);
            assertFails(world::synchronize, Reason.MISMATCH, 1);
            assertFails(world.on(stream)::barrier, Reason.MISMATCH, 1).hasMessageContaining("#0 broadcast(");
        });
    }

    @Test
    void synchronizeThrowsOnlyOnceTheRunningCallHasLetGoOfItsBuffers() {
        CountDownLatch running = new CountDownLatch(2);
        CompletableFuture<Void> gate = new CompletableFuture<>();
        TestBackend slow = new TestBackend("slow", true, group -> new ForwardingCollective(group.open("cpu")) {
            @Override
            public void broadcast(Call call) {
                running.countDown();
                gate.join();
                call.destination().segment().set(JAVA_INT, 0, 7);
                call.checkAborted();
            }
        });
        Simulation.of(2).with(JoinOptions.builder().backend(slow).build()).run(rank -> {
            Communicator world = rank.world();
            int[] value = {0};
            world.on(rank.newStream()).broadcast(Buffer.wrap(value), 0);
            running.await();
            world.abort();
            var _ = gate.completeOnTimeout(null, 100, TimeUnit.MILLISECONDS);
            assertFails(world::synchronize, Reason.ABORTED, rank.worldRank());
            assertThat(value).containsExactly(7);
        });
    }

    @Test
    void whatFollowsAFailedTaskIsNotSentToPeers() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            DeviceStream stream = rank.newStream();
            Buffer data = Buffer.wrap(new int[1]);
            if (rank.worldRank() == 0) {
                assertFails(() -> world.broadcast(data, 1), Reason.BACKEND, 1).hasMessageContaining("bad kernel");
                return;
            }
            stream.enqueue(() -> {
                throw new IllegalStateException("bad kernel");
            });
            world.on(stream).broadcast(data, 1);
            assertThatIllegalStateException().isThrownBy(stream::synchronize).withMessage("bad kernel");
        });
    }

    @Test
    void aCallBehindAStuckStreamEndsAtTheDeadline() {
        JoinOptions brief =
                JoinOptions.builder().timeout(Duration.ofMillis(100)).build();
        Simulation.of(1).with(brief).run(rank -> {
            DeviceStream stream = rank.newStream();
            CompletableFuture<Void> gate = block(stream);
            rank.world().on(stream).barrier();
            assertFails(rank.world()::barrier, Reason.TIMEOUT, 0);
            rank.world().close();
            gate.complete(null);
        });
    }

    @Test
    void closingWaitsForEnqueuedCalls() {
        CountDownLatch closing = new CountDownLatch(1);
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            int[] value = {1};
            if (rank.worldRank() == 1) {
                closing.await();
            }
            world.on(rank.newStream()).allReduce(Buffer.wrap(value), Buffer.wrap(value), SUM);
            closing.countDown();
            world.close();
            assertThat(value).containsExactly(2);
        });
    }
}
