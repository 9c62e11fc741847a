package dev.muster.model.internal.memory;

import dev.muster.model.internal.family.ModelConfig;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * A list of modules in a {@code quantization_config}. An entry is part of a dotted name, such as {@code mlp.gate}, in
 * which {@code *} stands for anything; or {@code re:} and a regular expression for the start of a name. Not safe for
 * concurrent use.
 */
final class ModuleNames {
    /** The characters that the patterns may read in all: under a second's work, however they backtrack. */
    private static final long MAX_STEPS = 50_000_000;

    private static final int MAX_PATTERNS = 1000;
    private static final int MAX_PATTERN_LENGTH = 1000;
    private static final String REGEX = "re:";

    private final ModelConfig config;
    private final String key;
    private final Set<String> parts = new HashSet<>();
    private final List<Pattern> patterns = new ArrayList<>();
    private long steps;

    ModuleNames(ModelConfig config, String key) {
        this.config = config;
        this.key = key;
        for (String entry : config.texts(key)) {
            if (entry.startsWith(REGEX)) {
                addPattern(entry.substring(REGEX.length()));
            } else if (entry.contains("*")) {
                addPattern(".*" + Pattern.quote(entry).replace("*", "\\E.*\\Q") + "(\\.|$)");
            } else {
                parts.add(withoutWrapper(entry));
            }
        }
    }

    /** Returns whether the list names a module, or one that it is within. */
    boolean includes(String module) {
        List<String> path = Arrays.asList(withoutWrapper(module).split("\\.", -1));
        for (int from = 0; from < path.size() && !parts.isEmpty(); from++) {
            for (int to = from + 1; to <= path.size(); to++) {
                if (parts.contains(String.join(".", path.subList(from, to)))) {
                    return true;
                }
            }
        }
        return patterns.stream()
                .anyMatch(pattern -> pattern.matcher(new Metered(module)).lookingAt());
    }

    /** Versions of transformers differ on where a multimodal model's names have this segment. */
    private static String withoutWrapper(String name) {
        return name.replace("language_model.", "");
    }

    private void addPattern(String regex) {
        if (patterns.size() == MAX_PATTERNS || regex.length() > MAX_PATTERN_LENGTH) {
            throw config.error(
                    key, "may have at most " + MAX_PATTERNS + " patterns of " + MAX_PATTERN_LENGTH + " characters");
        }
        try {
            patterns.add(Pattern.compile(regex));
        } catch (PatternSyntaxException e) {
            throw config.error(key, "has an entry that is no regular expression: " + e.getDescription());
        }
    }

    /** A name that counts the characters read from it, since a pattern can take exponential time. */
    private final class Metered implements CharSequence {
        private final String name;

        Metered(String name) {
            this.name = name;
        }

        @Override
        public char charAt(int index) {
            if (++steps > MAX_STEPS) {
                throw config.error(key, "has patterns that take too long to match; list the modules by name");
            }
            return name.charAt(index);
        }

        @Override
        public int length() {
            return name.length();
        }

        @Override
        public CharSequence subSequence(int start, int end) {
            return name.subSequence(start, end);
        }

        @Override
        public String toString() {
            return name;
        }
    }
}
