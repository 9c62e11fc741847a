package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.DataType.INT64;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.Batch;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The checking mode, over a host backend and a stand-in for a device backend that both notice nothing. */
@Timeout(60)
class CheckingTest {
    /** Group ranks differ from world ranks. The odd member is world rank 1. */
    private static final List<Integer> MEMBERS = List.of(2, 0, 1);

    private interface Script {
        void run(Rank rank, Communicator group, Buffer from, Buffer to) throws Exception;
    }

    private static JoinOptions.Builder blind(MemoryKind kind) {
        return kind == MemoryKind.HOST
                ? JoinOptions.builder().backend(BlindBackend.provider())
                : StandInGpus.options().toBuilder();
    }

    private static void run(MemoryKind kind, Script script) {
        CyclicBarrier done = new CyclicBarrier(MEMBERS.size());
        Simulation.of(MEMBERS.size()).with(blind(kind).checkCalls(true).build()).run(rank -> {
            var type = kind == MemoryKind.HOST ? INT32 : INT64;
            script.run(
                    rank,
                    rank.group("trio", MEMBERS, kind),
                    rank.allocate(kind, type, 1000),
                    rank.allocate(kind, type, 1000));
            done.await();
        });
    }

    @Test
    void itIsOffUnlessAMemberAsks() {
        for (String value : List.of("0", "1")) {
            JoinOptions.Builder options = blind(MemoryKind.HOST);
            List<JoinOptions> byRank = List.of(
                    options.environment(Map.of()).build(),
                    options.environment(Map.of("MUSTER_CHECK", value)).build());
            List<Boolean> checked = Simulation.of(2).with(byRank::get).call(rank -> {
                rank.world().barrier();
                return rank.world().capabilities().properties().contains(Property.MISMATCH_DETECTION);
            });
            assertThat(checked).containsOnly(value.equals("1"));
        }
    }

    @ParameterizedTest
    @EnumSource
    void everyMemberSeesBothCounts(MemoryKind kind) {
        run(
                kind,
                (rank, group, from, to) -> assertFails(
                                () -> group.allReduce(from, 0, to, 0, rank.worldRank() == 1 ? 200 : 100, SUM),
                                Reason.MISMATCH,
                                1)
                        .hasMessageContainingAll("rank 2 called all-reduce(100 ", "rank 1 called all-reduce(200 "));
    }

    @ParameterizedTest
    @EnumSource
    void operationsAndRootsAreCompared(MemoryKind kind) {
        run(
                kind,
                (rank, group, from, _) -> assertFails(
                                rank.worldRank() == 1 ? group::barrier : () -> group.broadcast(from, 0),
                                Reason.MISMATCH,
                                1)
                        .hasMessageContainingAll("called broadcast(", "called barrier"));
        run(
                kind,
                (rank, group, from, _) -> assertFails(
                                () -> group.broadcast(from, rank.worldRank() % 2), Reason.MISMATCH, 1)
                        .hasMessageContainingAll("root 0", "root 1"));
    }

    @ParameterizedTest
    @EnumSource
    void unevenCountsAreCompared(MemoryKind kind) {
        run(kind, (rank, group, from, to) -> {
            long[] counts = rank.worldRank() == 1 ? new long[] {1, 2, 3} : new long[] {3, 2, 1};
            assertFails(() -> group.allGather(from, to, counts), Reason.MISMATCH, 1)
                    .hasMessageContainingAll("[1, 2, 3]", "[3, 2, 1]");
        });
        run(kind, (rank, group, from, to) -> {
            long[] expected = {rank.worldRank() == 1 ? 7 : 5, 5, 5};
            assertFails(() -> group.allToAll(from, to, new long[] {5, 5, 5}, expected), Reason.MISMATCH, 1, 2)
                    .hasMessageContainingAll("rank 2 sends 5 ", "to rank 1, which expects 7");
        });
    }

    @ParameterizedTest
    @EnumSource
    void aReceiveIsComparedWithItsSend(MemoryKind kind) {
        run(kind, (rank, group, from, to) -> {
            if (rank.worldRank() == 1) {
                assertFails(
                                () -> group.exchange(
                                        new Batch().receive(to, 0, 200, 0).receive(to, 200, 1, 1)),
                                Reason.MISMATCH,
                                1,
                                2)
                        .hasMessageContainingAll("rank 2 called send(100 ", "rank 1 called receive(200 ");
            } else if (rank.worldRank() == 2) {
                group.on(rank.device(kind).newStream()).send(from, 0, 100, 2);
            }
        });
    }

    @Test
    void aSendIsToldFromACollectiveCall() {
        run(MemoryKind.HOST, (rank, group, from, _) -> {
            if (rank.worldRank() == 1) {
                assertFails(group::barrier, Reason.MISMATCH, 1, 2)
                        .hasMessageContaining("rank 2 called send(1000 int32), but rank 1 called barrier");
            } else if (rank.worldRank() == 2) {
                group.send(from, 2);
            }
        });
    }

    /** The first member's batch can end only if its send is delivered before anything is sent to it. */
    @ParameterizedTest
    @EnumSource
    void aRelayThatDependsOnHalfOfABatchStillRuns(MemoryKind kind) {
        run(kind, (rank, group, from, to) -> {
            long[] value = {rank.worldRank() + 40};
            Buffer host = Buffer.wrap(value).viewAs(from.type());
            rank.device(kind).copy(host, from);
            if (group.rank() == 0) {
                group.exchange(new Batch().send(from, 1).receive(to, 2));
            } else {
                group.receive(to, group.rank() - 1);
                group.send(to, (group.rank() + 1) % 3);
            }
            group.allReduce(to, to, SUM);
            rank.device(kind).copy(to, 0, host, 0, host.count());
            assertThat(value).containsExactly(3 * 42);
        });
    }

    @Test
    void onADeviceTheCheckDoesNotWaitForTheStream() {
        CountDownLatch enqueued = new CountDownLatch(MEMBERS.size());
        run(MemoryKind.CUDA, (rank, group, from, to) -> {
            DeviceStream stream = rank.device(MemoryKind.CUDA).newStream();
            CompletableFuture<Void> gate = new CompletableFuture<>();
            stream.enqueue(gate::join);
            group.on(stream).allReduce(from, to, SUM);
            enqueued.countDown();
            enqueued.await();
            assertThat(stream.isIdle()).isFalse();
            gate.complete(null);
            group.synchronize();
        });
    }
}
