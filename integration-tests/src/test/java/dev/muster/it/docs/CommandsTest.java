package dev.muster.it.docs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine.ParameterException;

/** The manual's shell blocks. All commands are checked for their form, and those of the {@link Listing} are run. */
class CommandsTest {
    @TempDir
    Path directory;

    @Test
    void theListingHasEveryCommandOnceAndNoOther() throws IOException {
        assertThat(Listing.read().commands())
                .as("commands.yaml")
                .containsExactlyInAnyOrderElementsOf(
                        Command.all().map(Command::key).distinct().toList());
    }

    static Stream<Command> commands() {
        return Command.all();
    }

    @ParameterizedTest
    @MethodSource("commands")
    void isWellFormedAndNamesWhatExists(Command command) throws IOException, InterruptedException {
        Process shell = new ProcessBuilder("sh", "-nc", command.script()).start();
        assertThat(shell.errorReader().lines()).isEmpty();
        assertThat(shell.waitFor()).isZero();

        List<String> words = Command.words(command.text());
        MusterSyntax.checkParses(words);
        assertThat(words.stream().filter(Command::isInTheCheckout).map(Checkout.ROOT::resolve))
                .allSatisfy(path -> assertThat(path).exists());
        if (Command.isInTheCheckout(words.getFirst())) {
            assertThat(Checkout.ROOT.resolve(words.getFirst())).isExecutable();
        }
        if (words.getFirst().equals("./mvnw")) {
            checkMaven(command.text());
        }
    }

    private static void checkMaven(String line) {
        String project = values("-f ", line).findFirst().map(path -> path + "/").orElse("");
        String pom = Checkout.text(project + "pom.xml");
        assertThat(values("-P", line)).allMatch(profile -> pom.contains("<id>" + profile + "</id>"));
        assertThat(values("-pl ", line)).allMatch(module -> pom.contains("<module>" + module + "</module>"));
        assertThat(values("-Dtest='?(?:[^ ]*,)?", line))
                .allSatisfy(test ->
                        assertThat(Checkout.files("**/" + test + ".java")).isNotEmpty());
        assertThat(values("-Dtest='?\\w+#", line))
                .allMatch(method -> Checkout.text("**.java").contains("void " + method + "("));
    }

    private static Stream<String> values(String option, String line) {
        return Pattern.compile(" " + option + "([\\w/-]+)")
                .matcher(line)
                .results()
                .map(match -> match.group(1));
    }

    @Test
    void aFlagThatMusterLacksIsRefused() {
        List<String> words = Command.words("mpirun -n 2 ./muster doctor --verbose");

        assertThatThrownBy(() -> MusterSyntax.checkParses(words)).isInstanceOf(ParameterException.class);
        assertThatThrownBy(() -> MusterSyntax.checkNames(words)).hasMessageContaining("--verbose");
    }

    @TestFactory
    Stream<DynamicTest> cheapCommandsRun() throws IOException {
        return run(Listing.read().plain(), new CommandDirectory(directory));
    }

    @Tag("thorough")
    @TestFactory
    Stream<DynamicTest> dearCommandsRun() throws IOException {
        CommandDirectory commandDirectory = new CommandDirectory(directory);
        commandDirectory.buildExamples();
        return run(Listing.read().thorough(), commandDirectory);
    }

    /** Runs in the listing's order, since a command may read what an earlier one wrote. */
    private static Stream<DynamicTest> run(Map<String, List<String>> listed, CommandDirectory commandDirectory) {
        List<Command> commands = Command.all().toList();
        return listed.entrySet().stream()
                .map(entry -> dynamicTest(entry.getKey(), () -> {
                    Command command = commands.stream()
                            .filter(candidate -> candidate.key().equals(entry.getKey()))
                            .findFirst()
                            .orElseThrow();
                    String output = commandDirectory.run(command);
                    entry.getValue().forEach(piece -> assertThat(output).contains(piece));
                }));
    }
}
