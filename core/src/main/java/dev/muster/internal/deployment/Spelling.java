package dev.muster.internal.deployment;

import static java.util.Comparator.comparingInt;

import java.math.BigDecimal;
import java.math.MathContext;
import java.text.Normalizer;
import java.util.Collection;
import java.util.Locale;
import java.util.Optional;

/** Quotes what a user wrote, and finds what they probably meant. */
public final class Spelling {
    private static final int MAX_QUOTED = 80;

    private Spelling() {}

    /** Returns the text in quotes, cut and cleaned so that it fits into a one-line message. */
    public static String quote(String text) {
        String shown = text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text;
        return "'" + shown.replaceAll("[\\p{Cc}\\p{Cf}\\p{Z}&&[^ ]]", "?") + "'";
    }

    /** Returns a size to four digits, as a file would spell it: {@code 20GiB}. */
    public static String size(long bytes) {
        int power = Math.min(4, (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
        BigDecimal number =
                BigDecimal.valueOf(bytes).divide(BigDecimal.valueOf(1L << (10 * power)), new MathContext(4));
        return number.stripTrailingZeros().toPlainString() + (power == 0 ? "B" : "KMGT".charAt(power - 1) + "iB");
    }

    /**
     * Returns the known word with the least edit distance from this one, ignoring case and separators. Two edits are
     * allowed only in words of eight letters or more.
     */
    static Optional<String> nearest(String word, Collection<String> known, int maxSlips) {
        if (word.length() > MAX_QUOTED) {
            return Optional.empty();
        }
        String plain = plain(word);
        long letters = letters(plain);
        // An edit changes the set of letters by two at most, which rules out most words cheaply.
        return known.stream()
                .filter(candidate -> Long.bitCount(letters ^ letters(candidate)) <= 2 * maxSlips)
                .filter(candidate -> isNear(plain, plain(candidate), maxSlips))
                .min(comparingInt(candidate -> editDistance(plain, plain(candidate))));
    }

    /** Returns the word in lower case and without separators. */
    private static String plain(String word) {
        return Normalizer.normalize(word, Normalizer.Form.NFKC)
                .toLowerCase(Locale.ROOT)
                .replace("_", "")
                .replace("-", "")
                .replace(" ", "");
    }

    /** Returns the set of the letters a to z in a word, as bits. */
    private static long letters(String word) {
        long letters = 0;
        for (int i = 0; i < word.length(); i++) {
            char letter = Character.toLowerCase(word.charAt(i));
            if (letter >= 'a' && letter <= 'z') {
                letters |= 1L << (letter - 'a');
            }
        }
        return letters;
    }

    private static boolean isNear(String word, String candidate, int maxSlips) {
        if (word.length() <= 2 && candidate.length() <= 2) {
            // Changing a letter of tp gives another axis, and is no typo.
            return word.equals(candidate) || candidate.contentEquals(new StringBuilder(word).reverse());
        }
        int allowed = candidate.length() >= 8 ? maxSlips : 1;
        return Math.abs(word.length() - candidate.length()) <= allowed && editDistance(word, candidate) <= allowed;
    }

    /** Counts insertions, deletions, substitutions and swaps of neighbours. */
    private static int editDistance(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int best = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                best = Math.min(best, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    best = Math.min(best, cost[i - 2][j - 2] + 1);
                }
                cost[i][j] = best;
            }
        }
        return cost[a.length()][b.length()];
    }
}
