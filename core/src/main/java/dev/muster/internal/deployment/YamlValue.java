package dev.muster.internal.deployment;

import java.util.List;
import java.util.Map;

/**
 * A YAML value with its aliases and merge keys resolved. Scalars stay text, because only the key that reads one knows
 * whether {@code 9.0}, {@code "4"} or {@code no} is a number, a flag or a name.
 */
sealed interface YamlValue {
    /** A value and the line of the key or list item that holds it. */
    record Entry(FileLocation location, YamlValue value) {}

    record Null() implements YamlValue {}

    record Scalar(String text) implements YamlValue {}

    record Sequence(List<Entry> items) implements YamlValue {}

    record Table(Map<String, Entry> entries) implements YamlValue {}
}
