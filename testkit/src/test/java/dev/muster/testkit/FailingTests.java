package dev.muster.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;

/** Runs tests that are meant to fail. They are in static nested classes, which run only when they are selected. */
final class FailingTests {
    private FailingTests() {}

    static Throwable thrownBy(Class<?> cases, String name) {
        Method test = Stream.of(cases.getDeclaredMethods())
                .filter(method -> method.getName().equals(name))
                .findFirst()
                .orElseThrow();
        TestExecutionResult result = EngineTestKit.engine("junit-jupiter")
                .selectors(selectMethod(cases, test))
                .execute()
                .testEvents()
                .finished()
                .list()
                .getFirst()
                .getRequiredPayload(TestExecutionResult.class);
        assertThat(result.getThrowable()).as("what %s threw", name).isPresent();
        return result.getThrowable().orElseThrow();
    }
}
