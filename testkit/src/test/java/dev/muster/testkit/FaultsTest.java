package dev.muster.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.ReduceOp;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

class FaultsTest {
    private static final Duration MILLISECOND = Duration.ofMillis(1);

    @Nested
    class AKill {
        private final Queue<String> events = new ConcurrentLinkedQueue<>();

        void third(JoinOptions.Builder options) {
            options.provider(Faults.none().kill(1, 3));
        }

        /** Rank 2 waits in another group than the one in whose call rank 1 dies. */
        @RankTest(ranks = 3, options = "third")
        void reachesEveryGroupOfTheRank(Rank rank) {
            Communicator world = rank.world();
            Communicator other = rank.group("other", List.of(0, 1, 2));
            Communicator survivors = rank.worldRank() == 1 ? null : rank.group("survivors", List.of(0, 2));
            try {
                world.barrier();
                other.barrier();
                (rank.worldRank() == 2 ? other : world).barrier();
            } catch (CommunicationException e) {
                survivors.barrier();
                events.add(rank.worldRank() + " " + e.reason() + " " + e.ranks());
            } catch (Faults.Killed e) {
                assertThatThrownBy(() -> rank.group("alone", List.of(1))).isInstanceOf(Faults.Killed.class);
                events.add(e.getMessage());
                throw e;
            }
        }

        @AfterEach
        void theSurvivorsHeardOfIt() {
            assertThat(events)
                    .containsExactlyInAnyOrder("0 PEER_DIED [1]", "2 PEER_DIED [1]", "rank 1 was killed at its call 3");
        }
    }

    void stalled(JoinOptions.Builder options) {
        options.timeout(Duration.ofSeconds(2)).provider(Faults.none().stall(1, 2, Duration.ofDays(1)));
    }

    @RankTest(ranks = 2, options = "stalled")
    void aLongStallIsATimeoutThatNamesTheRank(Rank rank) {
        rank.world().barrier();

        assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(rank.world()::barrier)
                .returns(Reason.TIMEOUT, CommunicationException::reason)
                .returns(List.of(1), CommunicationException::ranks);
    }

    @Test
    void aShortStallOnlyHoldsThePeersUp() {
        Duration stall = Duration.ofMillis(200);
        long start = System.nanoTime();

        List<Long> waited = with(2, Faults.none().stall(1, 1, stall)).call(rank -> {
            rank.world().barrier();
            return System.nanoTime() - start;
        });

        assertThat(waited).allMatch(nanos -> nanos >= stall.toNanos());
    }

    void delayed(JoinOptions.Builder options) {
        options.provider(Faults.none().delay(7, MILLISECOND));
    }

    @RankTest(ranks = 3, options = "delayed")
    void delaysChangeNoResult(Rank rank) {
        DeviceStream stream = rank.newStream();
        long[] sum = {1};
        long[] copy = new long[1];
        for (int i = 0; i < 10; i++) {
            rank.world().on(stream).allReduce(Buffer.wrap(sum), Buffer.wrap(copy), ReduceOp.SUM);
            stream.copy(Buffer.wrap(copy), Buffer.wrap(sum));
        }
        stream.synchronize();

        assertThat(sum).containsExactly(59049);
    }

    /** Twenty pauses, of which about half are 0 and the rest up to 40 ms, come to far more than 40 ms. */
    @Test
    void delaysHoldBackCallsAndStreams() {
        Duration longest = Duration.ofMillis(40);
        with(1, Faults.none().delay(7, longest)).run(rank -> {
            DeviceStream stream = rank.newStream();
            Communicator world = rank.world();

            assertThat(twentyTimes(world::barrier)).isGreaterThan(longest);
            assertThat(twentyTimes(() -> {
                        stream.enqueue(() -> {});
                        stream.synchronize();
                    }))
                    .isGreaterThan(longest);
        });
    }

    private static Duration twentyTimes(Runnable work) {
        long start = System.nanoTime();
        for (int i = 0; i < 20; i++) {
            work.run();
        }
        return Duration.ofNanos(System.nanoTime() - start);
    }

    @Test
    void faultsThatCannotHappenAreRefused() {
        Faults one = Faults.none().kill(2, 1);

        assertThatIllegalArgumentException().isThrownBy(() -> one.kill(0, 0)).withMessageContaining("calls from 1");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.stall(2, 1, MILLISECOND))
                .withMessageContaining("already");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.delay(1, Duration.ZERO))
                .withMessageContaining("positive");
        assertThatThrownBy(() -> with(2, one).run(Rank::world)).hasMessageContaining("ranks are 0 to 1");
        assertThatThrownBy(() -> with(3, one, Faults.none()).run(Rank::world)).hasMessageContaining("two Faults");
    }

    private static Simulation with(int ranks, Faults... faults) {
        JoinOptions.Builder options = JoinOptions.builder();
        List.of(faults).forEach(options::provider);
        return Simulation.of(ranks).with(options.build());
    }
}
