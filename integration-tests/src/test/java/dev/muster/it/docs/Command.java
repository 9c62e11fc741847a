package dev.muster.it.docs;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A command in a shell block, on one line and without its comment. A block that starts with {@code #!} is one command.
 *
 * @param assignments the lines before it in its block that only set a variable
 */
record Command(Block block, String assignments, String text) {
    private static final Pattern WORD = Pattern.compile("(?:'[^']*'|\"[^\"]*\"|\\S)+");

    static Stream<Command> all() {
        return Checkout.blocks("sh").flatMap(block -> of(block).stream());
    }

    private static List<Command> of(Block block) {
        if (block.text().startsWith("#!")) {
            return List.of(new Command(block, "", block.text()));
        }
        List<Command> commands = new ArrayList<>();
        StringBuilder assignments = new StringBuilder();
        for (String line : block.text().replace("\\\n", " ").lines().toList()) {
            List<String> words = words(line).stream()
                    .takeWhile(word -> !word.startsWith("#"))
                    .toList();
            if (words.size() == 1 && words.getFirst().matches("\\w+=.*")) {
                assignments.append(words.getFirst()).append('\n');
            } else if (!words.isEmpty()) {
                commands.add(new Command(block, assignments.toString(), String.join(" ", words)));
            }
        }
        return commands;
    }

    /** Splits at the spaces outside quotes, and keeps the quotes. */
    static List<String> words(String line) {
        return WORD.matcher(line).results().map(MatchResult::group).toList();
    }

    /** Returns whether a word is the path of one of the project's files that no build has to make. */
    static boolean isInTheCheckout(String word) {
        return word.matches("(\\.|\\.ci|scripts|examples|docs|integration-tests|backend-\\w+|bom)/[\\w./-]*")
                && !word.contains("/target");
    }

    /** Returns what stands for it in {@code commands.yaml}. */
    String key() {
        return text.startsWith("#!") ? "the script in " + block.page() : text;
    }

    String script() {
        return assignments + text;
    }

    @Override
    public String toString() {
        return block + ": " + key();
    }
}
