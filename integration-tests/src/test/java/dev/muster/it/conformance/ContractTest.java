package dev.muster.it.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.testkit.AlgorithmConformance;
import dev.muster.testkit.CollectiveConformance;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Test;

/** The written contract and the suite keep step. */
class ContractTest {
    @Test
    void eachRuleHasATestAndEachTestARule() throws IOException {
        String page = Files.readString(Path.of(System.getProperty("muster.root"), "docs", "backends.md"));
        List<String> written = Pattern.compile("(?m)^(\\d+)\\. \\*\\*")
                .matcher(page)
                .results()
                .map(rule -> rule.group(1))
                .toList();

        List<String> tested = Stream.of(CollectiveConformance.class, AlgorithmConformance.class)
                .flatMap(suite -> Stream.of(suite.getDeclaredMethods()))
                .filter(method -> method.isAnnotationPresent(Test.class))
                .map(ContractTest::ruleOf)
                .toList();

        assertThat(written).doesNotHaveDuplicates().hasSameElementsAs(tested);
    }

    private static String ruleOf(Method test) {
        String rule = test.getName().replaceFirst("^rule(\\d+).*", "$1");
        assertThat(test.getAnnotation(DisplayName.class).value()).startsWith("Rule " + rule + ": ");
        return rule;
    }
}
