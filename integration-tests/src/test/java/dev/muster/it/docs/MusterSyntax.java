package dev.muster.it.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.internal.Main;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;

/** Holds a line that calls {@code muster} to the command's own grammar, without running it. */
final class MusterSyntax {
    private MusterSyntax() {}

    /** Requires a whole command line to parse, if it calls {@code muster}. */
    static void checkParses(List<String> words) {
        List<String> arguments = arguments(words);
        if (!arguments.isEmpty()) {
            var _ = grammar().parseArgs(arguments.toArray(String[]::new));
        }
    }

    /** Requires only the subcommand and its options to exist, since a sentence may leave the rest out. */
    static void checkNames(List<String> words) {
        List<String> arguments = arguments(words);
        CommandLine command = grammar();
        if (!arguments.getFirst().startsWith("-")) {
            assertThat(command.getSubcommands()).containsKey(arguments.getFirst());
            command = command.getSubcommands().get(arguments.getFirst());
        }
        assertThat(arguments.stream().takeWhile(word -> !word.equals("--")).filter(word -> word.startsWith("-")))
                .isSubsetOf(command.getCommandSpec().optionsMap().keySet());
    }

    private static List<String> arguments(List<String> words) {
        return words.stream()
                .dropWhile(word -> !word.matches("(.*/)?muster"))
                .skip(1)
                .takeWhile(word -> !word.matches("[|>;]|&&"))
                .toList();
    }

    private static CommandLine grammar() {
        try {
            var constructor = Main.class.getDeclaredConstructor(Map.class);
            constructor.setAccessible(true);
            return new CommandLine(constructor.newInstance(Map.of()));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the command is no longer made from an environment", e);
        }
    }
}
