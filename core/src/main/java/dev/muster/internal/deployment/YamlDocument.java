package dev.muster.internal.deployment;

import static java.util.Objects.requireNonNullElse;

import dev.muster.internal.deployment.YamlValue.Entry;
import dev.muster.internal.deployment.YamlValue.Null;
import dev.muster.internal.deployment.YamlValue.Scalar;
import dev.muster.internal.deployment.YamlValue.Sequence;
import dev.muster.internal.deployment.YamlValue.Table;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.events.SequenceStartEvent;
import org.yaml.snakeyaml.parser.Parser;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;

/**
 * Builds a file's {@link YamlValue} from SnakeYAML's events. Working from events applies the limits before the memory is
 * spent, and no tag ever constructs an object.
 */
final class YamlDocument {
    private static final int MAX_DEPTH = 64;

    /**
     * The most values in a file. Keys count too, and an alias counts as all that it stands for. Ten thousand stages
     * have about 600,000.
     */
    private static final int MAX_VALUES = 2_000_000;

    private static final String MERGE_KEY = "<<";
    private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");

    private record Anchored(YamlValue value, int valueCount) {}

    private final Path file;
    private final DeploymentReport report;
    private final StreamReader stream;
    private final Parser parser;
    private final Map<String, Anchored> anchors = new HashMap<>();
    private int valueCount;

    private YamlDocument(Path file, String text, DeploymentReport report) {
        this.file = file;
        this.report = report;
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(Integer.MAX_VALUE); // FileText has limited the size.
        stream = new TokenLimit(text).stream();
        parser = new ParserImpl(stream, options);
    }

    /** Returns the file's content, or reports why it cannot be read. */
    static Optional<Entry> read(Path file, DeploymentReport report) {
        try {
            return Optional.of(new YamlDocument(file, FileText.read(file), report).parse());
        } catch (UnreadableFileException e) {
            report.add(new FileLocation(file, e.line()), "", String.valueOf(e.getMessage()));
            return Optional.empty();
        }
    }

    private Entry parse() throws UnreadableFileException {
        try {
            return onlyDocument();
        } catch (MarkedYAMLException e) {
            throw new UnreadableFileException(e.getProblemMark().getLine() + 1, describe(e));
        } catch (YAMLException e) {
            throw new UnreadableFileException(
                    stream.getLine() + 1, requireNonNullElse(e.getCause(), e).getMessage() + "; shorten it");
        } catch (NumberFormatException e) {
            // SnakeYAML lets this escape for a \U escape beyond the range of an int.
            throw new UnreadableFileException(
                    stream.getLine() + 1, "not valid YAML: an escape names no character; correct it");
        }
    }

    private static String describe(MarkedYAMLException e) {
        if (e.getProblem().contains("(TAB)")) {
            return "not valid YAML: this line is indented with a tab; indent with spaces";
        }
        if (e.getProblem().contains("'`'")) {
            return "not valid YAML: a value starts with a backtick; remove the Markdown fence, or quote the value";
        }
        String context = e.getContext() == null || e.getContextMark() == null
                ? ""
                : " " + e.getContext() + " from line " + (e.getContextMark().getLine() + 1);
        return "not valid YAML: " + e.getProblem().replaceAll("\\s+", " ") + context
                + "; check the indentation, brackets and quotes here";
    }

    private Entry onlyDocument() throws UnreadableFileException {
        Entry content = new Entry(new FileLocation(file, 1), new Null());
        parser.getEvent(); // The start of the stream.
        while (parser.getEvent().is(Event.ID.DocumentStart)) {
            Entry document = entry(0);
            if (content.value() instanceof Null) {
                content = document;
            } else if (!(document.value() instanceof Null)) {
                throw new UnreadableFileException(
                        document.location().line(), "a second YAML document starts here; give it a file of its own");
            }
            parser.getEvent(); // The end of the document.
        }
        return content;
    }

    private Entry entry(int depth) throws UnreadableFileException {
        NodeEvent event = (NodeEvent) parser.getEvent();
        FileLocation location = new FileLocation(file, event.getStartMark().getLine() + 1);
        if (depth > MAX_DEPTH) {
            throw new UnreadableFileException(
                    location.line(), "nesting is above the limit of " + MAX_DEPTH + " levels; flatten it");
        }
        if (event instanceof AliasEvent) {
            return new Entry(location, alias(event.getAnchor(), location));
        }
        int countBefore = valueCount;
        count(1, location);
        YamlValue value = switch (event) {
            case ScalarEvent scalar ->
                scalar.isPlain() && NULLS.contains(scalar.getValue()) ? new Null() : new Scalar(scalar.getValue());
            case SequenceStartEvent _ -> sequence(depth);
            default -> table(depth);
        };
        // An anchor is known only once its value is complete, so no value can contain itself.
        if (event.getAnchor() != null) {
            anchors.put(event.getAnchor(), new Anchored(value, valueCount - countBefore));
        }
        return new Entry(location, value);
    }

    private YamlValue alias(String name, FileLocation location) throws UnreadableFileException {
        Anchored anchored = anchors.get(name);
        if (anchored == null) {
            throw new UnreadableFileException(
                    location.line(), "the alias *" + name + " has no anchor; define &" + name + " in full before it");
        }
        count(anchored.valueCount(), location);
        return anchored.value();
    }

    private void count(int values, FileLocation location) throws UnreadableFileException {
        valueCount += values;
        if (valueCount > MAX_VALUES) {
            throw new UnreadableFileException(
                    location.line(),
                    "with aliases expanded, the file is above the limit of " + MAX_VALUES
                            + " values; use fewer values or aliases");
        }
    }

    private Sequence sequence(int depth) throws UnreadableFileException {
        List<Entry> items = new ArrayList<>();
        while (!parser.checkEvent(Event.ID.SequenceEnd)) {
            items.add(entry(depth + 1));
        }
        parser.getEvent();
        return new Sequence(items);
    }

    private Table table(int depth) throws UnreadableFileException {
        Map<String, Entry> entries = new LinkedHashMap<>();
        while (!parser.checkEvent(Event.ID.MappingEnd)) {
            Entry key = entry(depth + 1);
            YamlValue value = entry(depth + 1).value();
            if (!(key.value() instanceof Scalar(String name))) {
                report.add(key.location(), "", "a key must be a name; put it in quotes");
                continue;
            }
            Entry first = entries.putIfAbsent(name, new Entry(key.location(), value));
            if (first != null) {
                report.add(
                        key.location(),
                        "",
                        "duplicate key " + Spelling.quote(name) + ", first given on line "
                                + first.location().line() + "; remove one of them");
            }
        }
        parser.getEvent();
        Entry merged = entries.remove(MERGE_KEY);
        if (merged != null) {
            merge(merged, entries);
        }
        return new Table(entries);
    }

    /** Applies a merge key. A map's own keys win over merged ones, and an earlier source over a later one. */
    private void merge(Entry merged, Map<String, Entry> entries) {
        for (Entry source : merged.value() instanceof Sequence(List<Entry> items) ? items : List.of(merged)) {
            if (source.value() instanceof Table table) {
                table.entries().forEach(entries::putIfAbsent);
            } else if (!(source.value() instanceof Null)) {
                report.add(source.location(), "", "only maps can be merged with <<; name the anchor of a map");
            }
        }
    }
}
