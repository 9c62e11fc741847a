package dev.muster.internal.deployment;

import dev.muster.internal.deployment.YamlValue.Entry;
import dev.muster.internal.deployment.YamlValue.Null;
import dev.muster.internal.deployment.YamlValue.Scalar;
import dev.muster.internal.deployment.YamlValue.Sequence;
import dev.muster.internal.deployment.YamlValue.Table;
import dev.muster.internal.limits.Limits;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A YAML value with its path, which is read as the type that its key calls for. A reading is empty for a null. It is
 * also empty for a value of the wrong type, which it reports; reading then goes on, so that one report holds all of a
 * file's errors.
 */
final class YamlField {
    private static final Pattern NUMBER =
            Pattern.compile("[-+]?(\\d[\\d_]{0,30}(\\.\\d{0,40})?|\\.\\d{1,40})([eE][-+]?\\d{1,3})?");

    private static final Pattern SIZE = Pattern.compile("(.+?) ?(?:([KMGT])I?)?B?", Pattern.CASE_INSENSITIVE);

    static final String NAME = "a name of 1 to " + Limits.MAX_NAME_LENGTH + " characters on one line";

    private final String path;
    private final Entry entry;
    private final DeploymentReport report;
    private final boolean lenient;

    YamlField(String path, Entry entry, DeploymentReport report) {
        this(path, entry, report, false);
    }

    private YamlField(String path, Entry entry, DeploymentReport report, boolean lenient) {
        this.lenient = lenient;
        this.path = path;
        this.entry = entry;
        this.report = report;
    }

    String path() {
        return path;
    }

    FileLocation location() {
        return entry.location();
    }

    /** Returns this value under the path that planners know it by, and notes that it was set here. */
    YamlField at(String otherPath) {
        report.locate(otherPath, location());
        return renamed(otherPath);
    }

    /** Returns this value under another path. */
    YamlField renamed(String otherPath) {
        return new YamlField(otherPath, entry, report, lenient);
    }

    /**
     * Returns this value such that problems in it and beneath it are warnings. That is how to read a key that release
     * 0.1.0 let pass, since a file that planned then must still plan.
     */
    YamlField lenient() {
        return new YamlField(path, entry, report, true);
    }

    boolean isLenient() {
        return lenient;
    }

    /**
     * Registers this value under a second path, so that a problem there gets this value's line, and is dropped if this
     * value was unreadable.
     */
    void standsFor(String otherPath) {
        report.locate(otherPath, location());
        if (report.isSpoiled(path)) {
            report.markUnreadable(otherPath);
        }
    }

    boolean isNull() {
        return entry.value() instanceof Null;
    }

    boolean isList() {
        return entry.value() instanceof Sequence;
    }

    boolean isMap() {
        return entry.value() instanceof Table;
    }

    /** Returns whether this is null or a map or list with nothing in it. */
    boolean isEmpty() {
        return switch (entry.value()) {
            case Null _ -> true;
            case Scalar scalar -> scalar.text().isBlank();
            case Sequence sequence -> sequence.items().isEmpty();
            case Table table -> table.entries().isEmpty();
        };
    }

    /** Reports a problem on this value's line. */
    void refuse(String message) {
        if (lenient) {
            warn(message);
        } else {
            report.add(location(), path, message);
            report.markUnreadable(path);
        }
    }

    /** Reports a warning on this value's line. */
    void warn(String message) {
        report.warn(location(), message);
    }

    /** Reports that the value is not the one expected, which is described as in "a list of GPU ids". */
    void expected(String description) {
        String found = switch (entry.value()) {
            case Null _ -> "empty";
            case Scalar scalar -> Spelling.quote(scalar.text());
            case Sequence _ -> "a list";
            case Table _ -> "a map";
        };
        refuse((path.isEmpty() ? "the file's content" : path) + " is " + found + "; it must be " + description);
    }

    /** Reads a scalar with a function that is empty for text that does not match the description. */
    <T> Optional<T> scalar(String description, Function<String, Optional<T>> parse) {
        Optional<T> parsed =
                entry.value() instanceof Scalar(String text) ? parse.apply(text.strip()) : Optional.empty();
        if (parsed.isEmpty() && !isNull()) {
            expected(description);
        }
        return parsed;
    }

    /** Returns the text if this is a scalar, and reports nothing. */
    Optional<String> text() {
        return entry.value() instanceof Scalar(String text) ? Optional.of(text.strip()) : Optional.empty();
    }

    static boolean isName(String text) {
        return !text.isBlank()
                && text.length() <= Limits.MAX_NAME_LENGTH
                && text.chars().noneMatch(Character::isISOControl);
    }

    Optional<String> name() {
        return scalar(NAME, text -> Optional.of(text).filter(YamlField::isName));
    }

    Optional<Integer> integer(int min, int max) {
        return scalar(
                max == Integer.MAX_VALUE
                        ? "a whole number, " + min + " or more"
                        : "a whole number from " + min + " to the limit of " + max,
                text -> number(text)
                        .filter(n -> n.stripTrailingZeros().scale() <= 0)
                        .filter(n -> n.doubleValue() >= min && n.doubleValue() <= max)
                        .map(BigDecimal::intValueExact));
    }

    Optional<Double> fraction() {
        return scalar(
                "a fraction above 0 and at most 1, such as 0.25",
                text -> number(text).map(BigDecimal::doubleValue).filter(n -> n > 0 && n <= 1));
    }

    /** Reads a number of bytes, or a size such as {@code 20GiB}. Units are powers of 1024, however they are spelled. */
    Optional<Long> bytes() {
        return scalar("a size from 1 byte to 4TiB, such as 20GiB", text -> {
            Matcher size = SIZE.matcher(text);
            if (!size.matches()) {
                return Optional.empty();
            }
            int power =
                    size.group(2) == null ? 0 : 1 + "KMGT".indexOf(size.group(2).toUpperCase(Locale.ROOT));
            return number(size.group(1))
                    .filter(n -> power > 0 || n.stripTrailingZeros().scale() <= 0)
                    .map(n -> n.multiply(BigDecimal.valueOf(1L << (10 * power))))
                    .filter(n -> n.doubleValue() >= 1 && n.doubleValue() <= Limits.MAX_GPU_BYTES)
                    .map(BigDecimal::longValue);
        });
    }

    Optional<Boolean> flag() {
        return scalar("true or false", text -> switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on", "1" -> Optional.of(true);
            case "false", "no", "off", "0" -> Optional.of(false);
            default -> Optional.empty();
        });
    }

    /** Reads one of the given lower-case words, in any case. */
    Optional<String> choice(List<String> choices) {
        return scalar(
                "one of " + String.join(", ", choices),
                text -> Optional.of(text.toLowerCase(Locale.ROOT)).filter(choices::contains));
    }

    /** Reads one GPU id or several. */
    Optional<List<Integer>> gpuIds() {
        return integers(0, Integer.MAX_VALUE);
    }

    /** Reads whole numbers from a list, or from a text such as {@code 30,31}, as engines' flags have them. */
    Optional<List<Integer>> integers(int min, int max) {
        List<Entry> items = switch (entry.value()) {
            case Scalar(String text) ->
                Arrays.stream(text.split(",", -1))
                        .map(item -> new Entry(location(), new Scalar(item.strip())))
                        .toList();
            case Sequence sequence -> sequence.items();
            case Null _, Table _ -> List.of(entry);
        };
        List<Optional<Integer>> numbers = items.stream()
                .filter(item -> !(item.value() instanceof Null))
                .map(item -> new YamlField(path, item, report, lenient).integer(min, max))
                .toList();
        return numbers.isEmpty() || numbers.contains(Optional.<Integer>empty())
                ? Optional.empty()
                : Optional.of(numbers.stream().map(Optional::orElseThrow).toList());
    }

    /** Returns a list's items, whose paths end in their indices. */
    List<YamlField> items(String description) {
        if (!(entry.value() instanceof Sequence(List<Entry> items))) {
            if (!isEmpty()) {
                expected(description);
            }
            return List.of();
        }
        return IntStream.range(0, items.size())
                .mapToObj(index -> child(String.valueOf(index), items.get(index)))
                .toList();
    }

    /** Returns a map's entries in the file's order, whatever their keys. */
    Map<String, YamlField> entries(String description) {
        Map<String, YamlField> fields = new LinkedHashMap<>();
        if (entry.value() instanceof Table table) {
            table.entries().forEach((key, value) -> fields.put(key, child(key, value)));
        } else if (!isEmpty()) {
            expected(description);
        }
        return fields;
    }

    /** Returns the value of a key if this is a map that has it, and reports nothing. */
    Optional<YamlField> peek(String key) {
        return entry.value() instanceof Table table
                ? Optional.ofNullable(table.entries().get(key)).map(value -> child(key, value))
                : Optional.empty();
    }

    /** Returns the path of a key in this map. */
    String pathOf(String key) {
        return path.isEmpty() ? key : path + "." + key;
    }

    private YamlField child(String key, Entry value) {
        return new YamlField(pathOf(key), value, report, lenient);
    }

    private static Optional<BigDecimal> number(String text) {
        return NUMBER.matcher(text).matches() ? Optional.of(new BigDecimal(text.replace("_", ""))) : Optional.empty();
    }
}
