package dev.muster.provider;

import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * A typed option that a program may set, or else an environment variable. A backend declares its own as constants.
 * Immutable, and compared by identity.
 *
 * @param <T> the type of the value
 */
public final class Setting<T> {
    /** The number of lanes that a large call is split into; 0, the default, lets the backend choose. */
    public static final Setting<Integer> LANES = ofInt("MUSTER_LANES", 0, 4096);

    /** The number of threads that a rank may start to run lanes beside the calling thread; none by default. */
    public static final Setting<Integer> LANE_THREADS = ofInt("MUSTER_LANE_THREADS", 0, 256);

    /** The size of the pieces in which a backend stages memory that peers cannot read. */
    public static final Setting<Integer> STAGING_BYTES = ofInt("MUSTER_STAGING_BYTES", 256, 1 << 26);

    /** The directory for memory that processes share: by default {@code /dev/shm}, else the temporary one. */
    public static final Setting<Path> SHARED_MEMORY_DIRECTORY = ofPath("MUSTER_SHM_DIR");

    /** Whether daemon threads warm the calls up while an engine starts, so that its first ones are fast; on by default. */
    public static final Setting<Boolean> WARMUP = ofBoolean("MUSTER_WARMUP");

    /** The job's secret. Where it is set, a port that Muster opens admits only those who prove that they have it. */
    public static final Setting<String> SECRET = ofString("MUSTER_SECRET");

    private final String variable;
    private final Class<T> type;
    private final Function<String, T> parser;
    private final Predicate<T> valid;
    private final String expected;

    private Setting(String variable, Class<T> type, Function<String, T> parser, Predicate<T> valid, String expected) {
        this.variable = variable;
        this.type = type;
        this.parser = parser;
        this.valid = valid;
        this.expected = expected;
    }

    /** Declares a whole number from {@code min} to {@code max}, both included. */
    public static Setting<Integer> ofInt(String variable, int min, int max) {
        String expected = "a whole number from " + min + " to " + max;
        return new Setting<>(variable, Integer.class, Integer::valueOf, n -> n >= min && n <= max, expected);
    }

    /** Declares a switch, whose variable is {@code 1} or {@code true}, or else {@code 0} or {@code false}. */
    public static Setting<Boolean> ofBoolean(String variable) {
        return new Setting<>(variable, Boolean.class, Setting::parseBoolean, _ -> true, "1, true, 0 or false");
    }

    private static boolean parseBoolean(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "1", "true" -> true;
            case "0", "false" -> false;
            default -> throw new IllegalArgumentException(text);
        };
    }

    /** Declares a file or directory. */
    public static Setting<Path> ofPath(String variable) {
        return new Setting<>(variable, Path.class, Path::of, _ -> true, "a path");
    }

    /** Declares a text. */
    public static Setting<String> ofString(String variable) {
        return new Setting<>(variable, String.class, text -> text, _ -> true, "a text");
    }

    /** Returns the environment variable that supplies the value when the program does not. */
    public String variable() {
        return variable;
    }

    T parse(String text) {
        try {
            return checked(parser.apply(text));
        } catch (IllegalArgumentException e) {
            throw refusal(text);
        }
    }

    T checked(Object value) {
        T typed = type.cast(value);
        if (!valid.test(typed)) {
            throw refusal(value);
        }
        return typed;
    }

    private IllegalArgumentException refusal(Object value) {
        return new IllegalArgumentException(variable + " is '" + value + "', but must be " + expected);
    }

    @Override
    public String toString() {
        return variable;
    }
}
