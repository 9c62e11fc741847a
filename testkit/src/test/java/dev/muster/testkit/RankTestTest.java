package dev.muster.testkit;

import static dev.muster.testkit.FailingTests.thrownBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.JoinOptions;
import dev.muster.Rank;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Setting;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

class RankTestTest {
    void threeLanes(JoinOptions.Builder options) {
        options.set(Setting.LANES, 3);
    }

    @Nested
    class OnFourRanks {
        private final Queue<Integer> ran = new ConcurrentLinkedQueue<>();

        @AfterEach
        void eachRankRanOnce() {
            assertThat(ran).containsExactlyInAnyOrder(0, 1, 2, 3);
        }

        @RankTest(ranks = 4)
        void otherParametersAreResolvedAsUsual(TestInfo test, Rank rank) {
            float[] value = {rank.worldRank()};
            rank.world().allReduce(Buffer.wrap(value), Buffer.wrap(value), ReduceOp.SUM);

            assertThat(value).containsExactly(6);
            assertThat(test.getDisplayName()).startsWith("otherParameters");
            ran.add(rank.worldRank());
        }

        @RankTest(deployment = "two-replicas.yaml")
        void aDeploymentGivesThePlan(Rank rank) {
            int first = rank.worldRank() / 2 * 2;
            assertThat(rank.group(Axis.ATTENTION_TP).members()).containsExactly(first, first + 1);
            ran.add(rank.worldRank());
        }

        @RankTest(deployment = "src/test/resources/dev/muster/testkit/two-replicas.yaml", options = "threeLanes")
        void optionsMayComeFromTheEnclosingClass(Rank rank) {
            assertThat(rank.context().settings().get(Setting.LANES)).contains(3);
            ran.add(rank.worldRank());
        }
    }

    @Test
    void theFirstFailureIsThrownAsItWasWithItsRank() {
        Throwable failure = thrownBy(Cases.class, "oneRankIsWrong");

        assertThat(failure).isInstanceOf(AssertionFailedError.class).hasMessage("expected: <1> but was: <2>");
        assertThat(failure.getSuppressed()).extracting(Throwable::getMessage).containsExactly("rank 2 failed first");
    }

    @Test
    void aFailedAssumptionSkipsTheTest() {
        assertThat(thrownBy(Cases.class, "oneRankAssumes")).isInstanceOf(TestAbortedException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "noRanks, ranks = 0 and deployment = []",
        "ranksAndDeployment, ranks = 2 and deployment = [two-replicas.yaml]",
        "missingDeployment, no deployment 'absent.yaml'",
        "missingOptions, no method absent(JoinOptions.Builder)"
    })
    void aWrongAnnotationIsExplained(String test, String message) {
        assertThat(thrownBy(Cases.class, test))
                .isInstanceOf(ExtensionConfigurationException.class)
                .hasMessageContaining(message);
    }

    static class Cases {
        @RankTest(ranks = 4)
        void oneRankIsWrong(Rank rank) {
            rank.world().barrier();
            if (rank.worldRank() == 2) {
                assertEquals(1, rank.worldRank());
            }
            rank.world().barrier();
        }

        @RankTest(ranks = 2, detectDeadlocks = false)
        void oneRankAssumes(Rank rank) {
            assumeTrue(rank.worldRank() == 0);
            rank.world().barrier();
        }

        @RankTest
        void noRanks() {}

        @RankTest(ranks = 2, deployment = "two-replicas.yaml")
        void ranksAndDeployment() {}

        @RankTest(deployment = "absent.yaml")
        void missingDeployment() {}

        @RankTest(ranks = 2, options = "absent")
        void missingOptions() {}
    }
}
