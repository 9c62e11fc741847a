package dev.muster.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.ReduceOp;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** The rules about calls that cannot complete. */
public final class FailureRules {
    /** Lets a call get as far as waiting. The rules hold just as well if it has not. */
    private static final Duration PAUSE = Duration.ofMillis(20);

    private final TestWorlds worlds;
    private final List<Integer> members;
    private final List<Integer> pair;

    @FunctionalInterface
    private interface BufferCall {
        void make(Communicator group, Buffer source, Buffer destination);
    }

    public FailureRules(TestWorlds worlds) {
        this.worlds = worlds;
        members = worlds.smallGroup();
        pair = members.subList(0, 2);
    }

    /** A member stays away from a collective, from an enqueued one, and from a send. */
    public void timeout() {
        timeout((group, buffers) -> group.allGather(buffers.blocks(1), buffers.blocks(0, 0)));
        timeout((group, buffers) -> group.receive(buffers.blocks(0), 1));
        timeout((group, buffers) -> {
            group.on(buffers.device().newStream()).barrier();
            group.synchronize();
        });
    }

    private void timeout(BiConsumer<Communicator, MarkedBuffers> call) {
        FileCounter thrown = worlds.counter();
        worlds.runWithShortTimeout(pair, (rank, group, deadline) -> {
            if (group.rank() == 1) {
                thrown.await(1);
                return;
            }
            long start = System.nanoTime();
            CommunicationException failure =
                    fails(Reason.TIMEOUT, () -> call.accept(group, MarkedBuffers.of(rank, group)));
            assertThat(Duration.ofNanos(System.nanoTime() - start))
                    .as("the wait before the timeout")
                    .isGreaterThanOrEqualTo(deadline);
            assertThat(failure.ranks()).as("the world ranks blamed").isSubsetOf(pair.get(1));
            staysFailed(group, Reason.TIMEOUT);
            thrown.increment();
        });
    }

    /** One member times out and reuses its buffers; only then does the other make the call. */
    public void abandonedCall() {
        abandonedCall(Communicator::allGather, 1, 2);
        if (worlds.declared().reductions().contains(ReduceOp.MAX)) {
            abandonedCall(
                    (group, from, to) -> group.allReduce(from, 0, to, 0, MarkedBuffers.BLOCK, ReduceOp.MAX), 2, 0);
        }
    }

    private void abandonedCall(BufferCall call, int... result) {
        FileCounter reused = worlds.counter();
        FileCounter tried = worlds.counter();
        worlds.runWithShortTimeout(pair, (rank, group, _) -> {
            MarkedBuffers buffers = MarkedBuffers.of(rank, group);
            Buffer source = buffers.blocks(group.rank() + 1);
            Buffer destination = buffers.blocks(0, 0);
            if (group.rank() == 0) {
                fails(Reason.TIMEOUT, () -> call.make(group, source, destination));
                buffers.write(source, 7);
                buffers.write(destination, 8, 9);
                reused.increment();
                tried.await(1);
                assertThat(buffers.holds(source, 7) && buffers.holds(destination, 8, 9))
                        .as("nothing wrote to the buffers after the call threw")
                        .isTrue();
            } else {
                reused.await(1);
                boolean completed = completes(() -> call.make(group, source, destination));
                assertThat(!completed || buffers.holds(destination, result))
                        .as("the late call threw, or got what the peer gave before it gave up")
                        .isTrue();
                tried.increment();
            }
        });
    }

    /** Another thread aborts a member that waits for an absent peer; then the group is formed anew. */
    public void abort() {
        endWait(Reason.ABORTED, (group, _) -> group.abort());
    }

    /** The same with an interrupt, whose flag stays set. */
    public void interrupt() {
        endWait(Reason.INTERRUPTED, (_, waiter) -> waiter.interrupt());
    }

    private void endWait(Reason reason, BiConsumer<Communicator, Thread> disturb) {
        FileCounter ended = worlds.counter();
        worlds.runOn(members, rank -> {
            try (Communicator group = group(rank)) {
                if (group.rank() == 0) {
                    Thread waiter = Thread.currentThread();
                    Thread.ofPlatform().daemon().start(() -> {
                        LockSupport.parkNanos(PAUSE.toNanos());
                        disturb.accept(group, waiter);
                    });
                    fails(reason, group::barrier);
                    assertThat(Thread.interrupted()).as("the interrupt flag").isEqualTo(reason == Reason.INTERRUPTED);
                    staysFailed(group, reason);
                }
                ended.increment();
                ended.await(members.size());
            }
            GroupScenarios.run(rank, group(rank), TestSequence.emptyBlocks(), 1);
        });
    }

    /** The members close one after another, each right after its last call, and then form the group again. */
    public void close() {
        for (int first = 0; first < members.size(); first++) {
            int eager = first;
            FileCounter closed = worlds.counter();
            worlds.runOn(members, rank -> {
                Communicator group = group(rank);
                MarkedBuffers buffers = MarkedBuffers.of(rank, group);
                Buffer gathered = buffers.blocks(new int[group.size()]);
                try (Buffer own = buffers.blocks(group.rank() + 1)) {
                    group.allGather(own, gathered);
                }
                if (group.rank() != eager) {
                    closed.await(1);
                }
                group.close();
                closed.increment();
                assertThat(buffers.holds(gathered, MarkedBuffers.gatheredMarks(group)))
                        .as("the result of the last call")
                        .isTrue();
                group(rank).barrier();
            });
        }
    }

    /** A member aborts or closes while its peers wait for it in a plain call and in an enqueued one. */
    public void departure() {
        departure(Reason.ABORTED, Communicator::abort);
        departure(Reason.PEER_CLOSED, Communicator::close);
    }

    private void departure(Reason reason, Consumer<Communicator> leave) {
        FileCounter told = worlds.counter();
        worlds.runOn(members, rank -> {
            Communicator group = group(rank);
            if (group.rank() == 0) {
                Thread.sleep(PAUSE);
                leave.accept(group);
            } else {
                DeviceStream stream = rank.device(group.kind()).newStream();
                CommunicationException failure = fails(reason, () -> {
                    (group.rank() == 1 ? group : group.on(stream)).barrier();
                    group.synchronize();
                });
                assertThat(failure.ranks()).as("the world ranks blamed").containsExactly(members.getFirst());
                staysFailed(group, reason);
                told.increment();
            }
            told.await(members.size() - 1);
        });
    }

    /** A member's process is killed while its peers wait for it. */
    public void death() {
        FileCounter ready = worlds.counter();
        FileCounter told = worlds.counter();
        worlds.runOn(members, rank -> {
            Communicator group = group(rank);
            group.barrier();
            ready.increment();
            if (group.rank() == 0) {
                ready.await(members.size());
                worlds.die();
            }
            CommunicationException failure = fails(Reason.PEER_DIED, group::barrier);
            assertThat(failure.ranks()).as("the world ranks blamed").containsExactly(members.getFirst());
            staysFailed(group, Reason.PEER_DIED);
            told.increment();
            told.await(members.size() - 1);
        });
    }

    /** The root of a stream of messages closes, which is how its workers learn that there are no more. */
    public void endOfMessages() {
        byte[] message = {1, 2, 3};
        worlds.runOn(members, rank -> {
            try (Communicator group = group(rank)) {
                if (group.rank() == 0) {
                    group.broadcastMessage(message);
                } else {
                    assertThat(group.receiveMessage(0).orElseThrow()).isEqualTo(message);
                    assertThat(group.receiveMessage(0)).isEmpty();
                }
            }
        });
    }

    private Communicator group(Rank rank) {
        return rank.group("few", members, worlds.kind());
    }

    static CommunicationException fails(Reason reason, Runnable call) {
        CommunicationException failure = assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(call::run)
                .actual();
        assertThat(failure.reason()).as("the reason of %s", failure).isEqualTo(reason);
        return failure;
    }

    private static void staysFailed(Communicator group, Reason reason) {
        fails(reason, group::check);
        fails(reason, group::barrier);
    }

    private static boolean completes(Runnable call) {
        try {
            call.run();
            return true;
        } catch (CommunicationException e) {
            return false;
        }
    }
}
