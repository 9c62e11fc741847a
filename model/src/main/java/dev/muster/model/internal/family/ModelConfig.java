package dev.muster.model.internal.family;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.muster.model.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;

/**
 * One object of a {@code config.json}, with checked access to its keys. As in transformers, an absent key takes its
 * default and a null one is unset. A bad value is a {@link ModelException} that names the file and key.
 */
public final class ModelConfig {
    /** The most elements along one side of a tensor. The largest vocabularies have a sixteenth of this. */
    static final int MAX_SIZE = 1 << 22;

    private static final int MAX_FILE_MIB = 16;
    private static final int MAX_QUOTED_CHARS = 60;

    // Python writes Infinity and NaN, which JSON lacks.
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private final Path file;
    private final String path;
    private final JsonNode values;
    private final JsonNode defaults;

    private ModelConfig(Path file, String path, JsonNode values, JsonNode defaults) {
        this.file = file;
        this.path = path;
        this.values = values;
        this.defaults = defaults;
    }

    /** Reads the top-level object of a file. */
    public static ModelConfig read(Path file) {
        if (!Files.exists(file)) {
            throw new ModelException(file + ": no such file; a model is a config.json or the folder that holds one");
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_FILE_MIB << 20);
            if (in.read() >= 0) {
                throw new ModelException(file + ": over " + MAX_FILE_MIB + " MiB, too large to be a config.json");
            }
            JsonNode root = JSON.readTree(bytes);
            if (!root.isObject()) {
                throw new ModelException(file + ": a config.json holds a JSON object, but this "
                        + (root.isMissingNode() ? "is empty" : "holds " + quote(root)));
            }
            return new ModelConfig(file, "", root, MissingNode.getInstance());
        } catch (JsonProcessingException e) {
            JsonLocation at = e.getLocation();
            String reason =
                    e.getOriginalMessage().lines().findFirst().orElse("").replaceAll("\\p{C}", "?");
            throw new ModelException(
                    file + (at == null ? "" : ":" + at.getLineNr()) + ": not valid JSON: "
                            + reason.replaceFirst("(?: \\((?:start marker|for |bound as)|: enable `).*", ""),
                    e);
        } catch (IOException e) {
            throw new ModelException(file + ": cannot be read: " + e, e);
        }
    }

    /** Returns the file that this was read from. */
    public Path file() {
        return file;
    }

    /** Returns this object with defaults for its absent keys, given as a JSON object. */
    ModelConfig withDefaults(String json) {
        try {
            return new ModelConfig(file, path, values, JSON.readTree(json));
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns whether the key has a value other than null, be it a default. */
    public boolean has(String key) {
        return !value(key).isMissingNode() && !value(key).isNull();
    }

    /** Returns the first of a key's spellings that the file itself gives a value, or else the first of them. */
    public String spelling(String key, String other) {
        return !values.hasNonNull(key) && values.hasNonNull(other) ? other : key;
    }

    /** Refuses an object that leaves any of these keys to a default. */
    void require(List<String> keys) {
        for (String key : keys) {
            if (!values.has(key)) {
                throw error(key, "is missing");
            }
        }
    }

    /** Returns a count from 1 to {@link #MAX_SIZE}. */
    public int size(String key) {
        return integer(key, 1, MAX_SIZE);
    }

    /** Returns a count from 1 to {@link #MAX_SIZE}, if the key is set. */
    public OptionalInt optionalSize(String key) {
        return has(key) ? OptionalInt.of(size(key)) : OptionalInt.empty();
    }

    /** Returns a whole number within inclusive bounds. */
    public int integer(String key, int least, int most) {
        return integer(key, required(key), least, most);
    }

    /** Returns a list of whole numbers within inclusive bounds, which is empty if the key is unset. */
    public List<Integer> integers(String key, int least, int most) {
        return list(key, item -> integer(key, item, least, most));
    }

    /** Returns a finite number above zero. */
    public double positive(String key) {
        JsonNode value = required(key);
        if (!value.isNumber() || !Double.isFinite(value.doubleValue()) || value.doubleValue() <= 0) {
            throw mismatch(key, "a number above 0", value);
        }
        return value.doubleValue();
    }

    /** Returns a truth value, which is false if the key is unset. */
    public boolean flag(String key) {
        if (has(key) && !value(key).isBoolean()) {
            throw mismatch(key, "true or false", value(key));
        }
        return value(key).booleanValue();
    }

    /** Returns a string. */
    public String text(String key) {
        return text(key, required(key));
    }

    /** Returns a string, if the key is set. */
    public Optional<String> optionalText(String key) {
        return has(key) ? Optional.of(text(key)) : Optional.empty();
    }

    /** Returns whether the key has this string, and not another or a value of another type. */
    public boolean is(String key, String text) {
        return text.equals(value(key).textValue());
    }

    /** Returns a list of strings, which is empty if the key is unset. */
    public List<String> texts(String key) {
        return list(key, item -> text(key, item));
    }

    /** Returns a nested object, if the key is set. */
    public Optional<ModelConfig> section(String key) {
        if (!has(key)) {
            return Optional.empty();
        }
        if (!value(key).isObject()) {
            throw mismatch(key, "an object", value(key));
        }
        return Optional.of(new ModelConfig(file, path + key + ".", value(key), MissingNode.getInstance()));
    }

    /** Returns a nested object. */
    public ModelConfig requiredSection(String key) {
        return section(key).orElseThrow(() -> error(key, "is missing"));
    }

    /** Returns the keys that the file gives. */
    public List<String> keys() {
        return values.propertyStream().map(Map.Entry::getKey).toList();
    }

    /** Returns the keys whose values are numbers, with those. */
    public Map<String, Double> numbers() {
        Map<String, Double> numbers = new HashMap<>();
        values.forEachEntry((key, value) -> {
            if (value.isNumber()) {
                numbers.put(key, value.doubleValue());
            }
        });
        return numbers;
    }

    /** Returns an exception for a key, with the rest of a sentence that begins with it. */
    public ModelException error(String key, String problem) {
        return new ModelException(file + ": " + path + key + " " + problem);
    }

    /** Returns an exception for a key whose value is not among those that Muster knows. */
    public ModelException unknown(String key, String known) {
        return error(key, quote(value(key)) + " is unknown; Muster knows " + known);
    }

    private JsonNode value(String key) {
        return values.has(key) ? values.path(key) : defaults.path(key);
    }

    private JsonNode required(String key) {
        if (!has(key)) {
            throw error(key, values.has(key) ? "is null, but needs a value" : "is missing");
        }
        return value(key);
    }

    private int integer(String key, JsonNode value, int least, int most) {
        if (!value.canConvertToExactIntegral() || value.doubleValue() < least || value.doubleValue() > most) {
            throw mismatch(key, "a whole number from " + least + " to " + most, value);
        }
        return value.intValue();
    }

    private String text(String key, JsonNode value) {
        if (!value.isTextual()) {
            throw mismatch(key, "a string", value);
        }
        return value.textValue();
    }

    private <T> List<T> list(String key, Function<JsonNode, T> item) {
        if (has(key) && !value(key).isArray()) {
            throw mismatch(key, "a list", value(key));
        }
        return value(key).valueStream().map(item).toList();
    }

    private ModelException mismatch(String key, String expected, JsonNode value) {
        return error(key, "must be " + expected + ", but is " + quote(value));
    }

    private static String quote(JsonNode value) {
        String json = value.toString();
        return json.length() <= MAX_QUOTED_CHARS ? json : json.substring(0, MAX_QUOTED_CHARS) + "...";
    }
}
