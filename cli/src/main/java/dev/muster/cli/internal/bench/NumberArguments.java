package dev.muster.cli.internal.bench;

import dev.muster.cli.internal.launch.Failure;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and checks the numbers that the user gives. */
final class NumberArguments {
    /** Far above any memory, and far enough below overflow for all arithmetic on sizes. */
    static final long MOST_BYTES = 1L << 40;

    private static final Pattern SIZE = Pattern.compile("(\\d*\\.?\\d+(?:E\\d{1,2})?) ?(?:([KMGT])I?)?B?");

    private NumberArguments() {}

    static int atLeast(String name, int value, int least) {
        if (value < least) {
            throw Failure.badInput(name + " is " + value + ", but must be at least " + least);
        }
        return value;
    }

    static long whole(String name, String text, long least, long most) {
        try {
            long value = Long.parseLong(text);
            if (value >= least && value <= most) {
                return value;
            }
        } catch (NumberFormatException _) {
            // Refused below, like a number that is out of range.
        }
        throw Failure.badInput(name + " is '" + text + "', but must be a whole number from " + least + " to " + most);
    }

    /** Reads a size such as {@code 128M}, in which K, M, G and T are binary. */
    static long bytes(String name, String text) {
        Matcher size = SIZE.matcher(text.toUpperCase(Locale.ROOT));
        if (size.matches()) {
            int shift = size.group(2) == null ? 0 : 10 * ("KMGT".indexOf(size.group(2)) + 1);
            BigDecimal bytes = new BigDecimal(size.group(1)).multiply(BigDecimal.valueOf(1L << shift));
            if (bytes.compareTo(BigDecimal.valueOf(MOST_BYTES)) <= 0) {
                return bytes.longValue();
            }
        }
        throw Failure.badInput(name + " is '" + text + "', but must be a size up to 1024G, such as 512, 16K or 128M");
    }
}
