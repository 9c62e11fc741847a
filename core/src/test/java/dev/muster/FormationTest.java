package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.internal.rendezvous.MemoryRendezvous;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.UnavailableException;
import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What forming a group leaves in the store, and that its members stay in step whatever happens to one of them. */
@Timeout(120)
class FormationTest {
    private static final TestBackend UNSUITED = new TestBackend("unsuited", false, group -> {
        var _ = group.share(new byte[1]);
        if (group.rank() == 1) {
            throw new UnavailableException("not here");
        }
        return group.open("cpu");
    });

    /** A store with no more than the methods that every store has. */
    private static class PlainStore implements Rendezvous {
        final MemoryRendezvous values = new MemoryRendezvous();
        final Set<String> keys = ConcurrentHashMap.newKeySet();

        @Override
        public void put(String key, byte[] value) {
            keys.add(key);
            values.put(key, value);
        }

        @Override
        public byte[] putIfAbsent(String key, byte[] value) {
            keys.add(key);
            return values.putIfAbsent(key, value);
        }

        @Override
        public Optional<byte[]> get(String key, Duration patience) {
            return values.get(key, patience);
        }
    }

    /** Counts a key as removed only if it was listed, since torchrun's store can remove no other. */
    private static class RemovingStore extends PlainStore {
        @Override
        public boolean remove(String path, List<String> listed) {
            listed.forEach(keys::remove);
            return values.remove(path, listed);
        }
    }

    private static void run(
            int size, Rendezvous store, UnaryOperator<JoinOptions.Builder> more, Simulation.Action action)
            throws Exception {
        List<FutureTask<Boolean>> ranks = IntStream.range(0, size)
                .mapToObj(number -> new FutureTask<>(() -> {
                    JoinOptions.Builder options =
                            JoinOptions.builder().worldRank(number, size).rendezvous(store);
                    try (Rank rank = Muster.join(more.apply(options).build())) {
                        action.run(rank);
                    }
                    return true;
                }))
                .toList();
        ranks.forEach(Thread.ofPlatform().daemon()::start);
        for (FutureTask<Boolean> rank : ranks) {
            rank.get();
        }
    }

    private static void assertWorks(Communicator group) {
        int[] value = {1};
        group.allReduce(Buffer.wrap(value), ReduceOp.SUM);
        assertThat(value).containsExactly(group.size());
    }

    @Test
    void membersListedInTwoOrdersAreAMismatchAndCanThenAgree() {
        Simulation.of(3).run(rank -> {
            List<Integer> order = rank.worldRank() == 2 ? List.of(2, 1, 0) : List.of(0, 1, 2);
            assertThatExceptionOfType(CommunicationException.class)
                    .isThrownBy(() -> rank.group("g", order))
                    .withMessageContainingAll("ranks 0, 1, 2", "another order", "ranks 2, 1, 0")
                    .matches(e -> e.reason() == Reason.MISMATCH && e.ranks().contains(2));
            assertWorks(rank.group("g", List.of(0, 1, 2)));
        });
    }

    @Test
    void twoOrdersThatAllAskForAreTwoGroups() {
        Simulation.of(2).run(rank -> {
            Communicator up = rank.group("g", List.of(0, 1));
            Communicator down = rank.group("g", List.of(1, 0));
            assertThat(down.rank()).isEqualTo(1 - up.rank());
            assertWorks(up);
            up.close();
            assertThat(rank.group("g", List.of(1, 0))).isSameAs(down);
            assertWorks(down);
        });
    }

    @Test
    void twoThreadsMayAskForTheTwoOrdersAtOnce() {
        Simulation.of(2).run(rank -> {
            int self = rank.worldRank();
            FutureTask<Communicator> outward = new FutureTask<>(() -> rank.group("link", List.of(self, 1 - self)));
            Thread.ofPlatform().daemon().start(outward);
            // Long enough for each rank to have posted its own order.
            Thread.sleep(300);
            assertThat(rank.group("link", List.of(1 - self, self)).rank()).isEqualTo(1);
            assertThat(outward.get().rank()).isZero();
        });
    }

    @Test
    void aStoreMayDiscardAllKeysThatStartWithAPath() throws Exception {
        PlainStore store = new PlainStore() {
            @Override
            public void discard(String path) {
                assertThat(keys).filteredOn(key -> key.startsWith(path)).allMatch(key -> key.startsWith(path + "/"));
            }
        };
        run(12, store, options -> options, rank -> assertWorks(rank.world()));
    }

    /** Above 16 members the values are bundled. */
    @ParameterizedTest
    @ValueSource(ints = {2, 17})
    void noKeyStaysOfAFailedAttemptABackendThatDidNotSuitOrALaterShare(int size) throws Exception {
        RemovingStore store = new RemovingStore();
        Map<Integer, GroupContext> contexts = new ConcurrentHashMap<>();
        TestBackend sharing = new TestBackend("sharing", false, group -> {
            if (contexts.put(group.rank(), group) == null && group.rank() == 1) {
                throw new IllegalStateException("not the first time");
            }
            return group.open("cpu");
        });
        List<Integer> all = IntStream.range(0, size).boxed().toList();
        CyclicBarrier finished = new CyclicBarrier(size);
        run(size, store, options -> options.provider(UNSUITED).provider(sharing), rank -> {
            assertFails(() -> rank.group("g", all), Reason.BACKEND, 1);
            Communicator group = rank.group("g", all);
            assertThat(group.backend()).isEqualTo("sharing");
            assertThat(contexts.get(group.rank()).share(new byte[] {(byte) group.rank()}))
                    .map(value -> (int) value[0])
                    .isEqualTo(all);
            finished.await();
        });
        assertThat(store.keys).isNotEmpty().noneMatch(key -> key.contains("/group/"));
    }

    @Test
    void aStoreThatCannotRemoveKeysStillKeepsSuccessiveGroupsApart() throws Exception {
        run(3, new PlainStore(), options -> options, rank -> {
            for (int round = 0; round < 10; round++) {
                try (Communicator world = rank.world()) {
                    assertWorks(world);
                }
            }
        });
    }

    /** One member is interrupted at each of its requests in turn. All form the group or none, and all can try again. */
    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void membersStayInStepWheneverOneGivesUp(int victim) throws Exception {
        ThreadLocal<AtomicInteger> countdown = ThreadLocal.withInitial(AtomicInteger::new);
        RemovingStore store = new RemovingStore() {
            @Override
            public Optional<byte[]> get(String key, Duration patience) {
                if (countdown.get().decrementAndGet() != 0) {
                    return super.get(key, patience);
                }
                // The value is missed, and the peers get time to go on without this member.
                var _ = super.get(key, Duration.ofMillis(100));
                Thread.currentThread().interrupt();
                return Optional.empty();
            }
        };
        Set<String> outcomes = ConcurrentHashMap.newKeySet();
        CyclicBarrier all = new CyclicBarrier(3);
        int steps = 16;
        run(3, store, options -> options, rank -> {
            for (int step = 1; step <= steps; step++) {
                countdown.get().set(rank.worldRank() == victim ? step : 0);
                try (Communicator _ = rank.world()) {
                    outcomes.add(step + " formed");
                } catch (CommunicationException e) {
                    outcomes.add(step + " " + e.reason());
                }
                countdown.get().set(0);
                var _ = Thread.interrupted();
                all.await();
                try (Communicator world = rank.world()) {
                    assertWorks(world);
                }
            }
        });
        assertThat(outcomes).hasSize(steps).contains("1 INTERRUPTED");
    }

    @Test
    void anErrorWhileABackendOpensIsThrownAsItIsAndReachesThePeers() {
        TestBackend hungry = new TestBackend("hungry", false, group -> {
            if (group.rank() == 1) {
                throw new OutOfMemoryError("Java heap space");
            }
            return group.open("cpu");
        });
        CyclicBarrier both = new CyclicBarrier(2);
        Simulation.of(2).with(JoinOptions.builder().backend(hungry).build()).run(rank -> {
            if (rank.worldRank() == 1) {
                assertThatExceptionOfType(OutOfMemoryError.class).isThrownBy(rank::world);
            } else {
                assertFails(rank::world, Reason.BACKEND, 1).hasMessageContaining("Java heap space");
            }
            both.await();
        });
    }

    @Test
    void aDeadMemberIsNamedThoughToTheBackendItWasOnlyOutOfReach() throws Exception {
        AtomicBoolean dead = new AtomicBoolean();
        RemovingStore store = new RemovingStore() {
            @Override
            public boolean isAbandoned(String key) {
                return dead.get();
            }
        };
        TestBackend calling = new TestBackend("calling", false, group -> {
            var _ = group.share(new byte[0]);
            dead.set(true);
            throw new UnavailableException("connection refused");
        });
        CyclicBarrier both = new CyclicBarrier(2);
        run(2, store, options -> options.backend(calling), rank -> {
            assertFails(rank::world, Reason.PEER_DIED, 1 - rank.worldRank()).hasMessageContaining("connection refused");
            both.await();
        });
    }

    /** No single round takes as long as the timeout. */
    @Test
    void theDeadlineCoversAllRoundsTogether() {
        TestBackend slow = new TestBackend("slow", false, group -> {
            for (int round = 0; round < 5; round++) {
                if (group.rank() == 1) {
                    LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
                }
                var _ = group.share(new byte[0]);
            }
            return group.open("cpu");
        });
        Simulation.of(2)
                .with(JoinOptions.builder()
                        .backend(slow)
                        .timeout(Duration.ofMillis(2500))
                        .build())
                .run(rank -> assertThatExceptionOfType(CommunicationException.class)
                        .isThrownBy(rank::world)
                        .extracting(CommunicationException::reason)
                        .isEqualTo(Reason.TIMEOUT));
    }
}
