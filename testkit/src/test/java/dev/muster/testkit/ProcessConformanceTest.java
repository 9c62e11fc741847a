package dev.muster.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import dev.muster.collective.Call;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.MemoryKind;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestExecutionResult.Status;
import org.junit.platform.testkit.engine.EngineTestKit;

@Tag("thorough")
class ProcessConformanceTest {
    @Test
    void aFailedRuleIsReportedAndTheNextGetsNewProcesses() {
        List<TestExecutionResult> results =
                run(MissingBarrier.class, "rule10Barrier", "rule22RankOrder", "rule3Broadcast");

        assertThat(results.subList(0, 3))
                .extracting(TestExecutionResult::getStatus)
                .containsExactly(Status.FAILED, Status.ABORTED, Status.SUCCESSFUL);
        assertThat(results.get(0).getThrowable().orElseThrow()).hasMessageContainingAll("left barrier", "says rank 1");
        assertThat(results.get(1).getThrowable().orElseThrow()).hasMessageContaining("RANK_ORDER is not declared");
        assertThat(results.get(3).getThrowable().orElseThrow()).hasMessageContaining("checked: says rank 0");
    }

    @Test
    void aLauncherThatFailsIsReportedWithItsOutput() {
        assertThat(run(BadLauncher.class, "rule3Broadcast")
                        .getFirst()
                        .getThrowable()
                        .orElseThrow())
                .hasMessageContainingAll("the launcher, which ended with status 3", "no room for 2");
    }

    /** Returns the results of the rules, and then that of their class. */
    private static List<TestExecutionResult> run(Class<?> suite, String... rules) {
        return EngineTestKit.engine("junit-jupiter")
                .selectors(
                        Stream.of(rules).map(rule -> selectMethod(suite, rule)).toArray(DiscoverySelector[]::new))
                .execute()
                .allEvents()
                .finished()
                .map(event -> event.getRequiredPayload(TestExecutionResult.class))
                .toList();
    }

    @TestMethodOrder(MethodOrderer.MethodName.class)
    static class MissingBarrier extends ProcessConformance {
        @Override
        protected CollectiveProvider provider() {
            System.out.println("says " + System.getenv("GREETING"));
            return new WrappingProvider("shortTimeout", "cpu", MemoryKind.HOST) {
                @Override
                protected boolean keeps(Property property) {
                    return property != Property.RANK_ORDER;
                }

                @Override
                protected Collective wrap(GroupContext group, Collective cpu) {
                    return new ForwardingCollective(cpu) {
                        @Override
                        public void barrier(Call call) {}
                    };
                }
            };
        }

        @Override
        protected Set<Integer> worldSizes() {
            return Set.of(2);
        }

        @Override
        protected List<String> jvmOptions(int rank) {
            return List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");
        }

        @Override
        protected void environment(Map<String, String> variables, int rank) {
            variables.put("GREETING", "rank " + rank);
        }

        @Override
        protected void checkOutput(String output, int rank) {
            throw new AssertionError("checked: " + output);
        }
    }

    static class BadLauncher extends MissingBarrier {
        @Override
        protected List<String> launcher(int processes) {
            return List.of("sh", "-c", "echo no room for " + processes + "; exit 3");
        }
    }
}
