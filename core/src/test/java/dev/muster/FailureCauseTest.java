package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.collective.CommunicationException;
import dev.muster.fixtures.FailureAssertions;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What the other ranks learn when one rank's own code throws. */
class FailureCauseTest {
    private static void crash() {
        throw new IllegalStateException("layer 7 has no weights");
    }

    /** Runs a task on each rank, in which that of rank 0 crashes, and returns what the others threw. */
    private static List<Throwable> thrownByOthers(int ranks, CheckedConsumer<Rank, Exception> task) {
        List<Throwable> thrown = Simulation.of(ranks).call(rank -> catchThrowable(() -> rank.run(task)));
        assertThat(thrown.getFirst()).isInstanceOf(IllegalStateException.class);
        return thrown.subList(1, ranks);
    }

    private static void assertNamesTheCrash(Throwable thrown) {
        assertThat(thrown)
                .isInstanceOfSatisfying(
                        CommunicationException.class,
                        failure -> assertThat(failure.ranks()).containsExactly(0))
                .hasMessageContainingAll(
                        "rank 0 failed: java.lang.IllegalStateException: layer 7 has no weights",
                        "FailureCauseTest.crash");
    }

    @Test
    void aRootThatCrashesIsNotTakenToHaveFinishedItsMessages() {
        assertThat(thrownByOthers(3, rank -> {
                    Communicator world = rank.world();
                    if (rank.worldRank() == 0) {
                        crash();
                    }
                    var _ = world.receiveMessage(0);
                }))
                .allSatisfy(FailureCauseTest::assertNamesTheCrash);
    }

    @Test
    void theCauseReachesARankThatSharesNoGroupWithIt() {
        assertThat(thrownByOthers(3, rank -> {
                    int self = rank.worldRank();
                    Communicator next = self < 2 ? rank.group("pair", List.of(self, self + 1)) : null;
                    Communicator previous = self > 0 ? rank.group("pair", List.of(self - 1, self)) : null;
                    if (self == 0) {
                        crash();
                    }
                    previous.barrier();
                    next.barrier();
                }))
                .allSatisfy(FailureCauseTest::assertNamesTheCrash);
    }

    @Test
    void theCauseReachesRanksThatWaitToFormAGroup() {
        assertThat(thrownByOthers(2, rank -> {
                    if (rank.worldRank() == 0) {
                        crash();
                    }
                    rank.world();
                }))
                .allSatisfy(FailureCauseTest::assertNamesTheCrash);
    }

    @Test
    void anAbortCarriesItsReason() {
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            if (rank.worldRank() == 1) {
                world.abort("the client has gone");
            }
            FailureAssertions.assertFails(world::barrier, CommunicationException.Reason.ABORTED, 1)
                    .hasMessageContaining("rank 1 aborted the group: the client has gone");
        });
    }
}
