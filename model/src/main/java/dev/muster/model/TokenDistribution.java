package dev.muster.model;

import java.util.Arrays;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The probabilities of tokens that may be spread over several ranks, in the order of their {@linkplain TokenKeys keys}
 * from the highest down. Weights are integers, so that their sums do not depend on how the tokens are spread.
 */
final class TokenDistribution {
    /** The weight of the likeliest token. The weights of the largest vocabulary then still fit a long. */
    private static final double UNIT = 1L << (Long.SIZE - 2 - TokenKeys.TOKEN_BITS);

    private static final int DIGIT_BITS = 8;
    private static final int DIGITS = 1 << DIGIT_BITS;

    private final long[] keys;
    private final long[] weights;
    private final Consumer<long[]> sumOverRanks;

    /** A token, and the weight of all tokens up to and including it. */
    private record Quantile(int token, long cumulativeWeight) {}

    /**
     * Creates this rank's part of a distribution.
     *
     * @param highest the highest logit of any rank
     * @param sumOverRanks replaces each element by its sum over the ranks
     */
    TokenDistribution(long[] keys, float highest, double temperature, Consumer<long[]> sumOverRanks) {
        this.keys = keys;
        this.sumOverRanks = sumOverRanks;
        weights = Arrays.stream(keys)
                .map(key -> weight(TokenKeys.logit(key), highest, temperature))
                .toArray();
    }

    /**
     * Returns a token's weight. StrictMath gives the same bits on every processor. The first case also serves an
     * infinite logit.
     */
    private static long weight(float logit, float highest, double temperature) {
        return Math.round(logit == highest ? UNIT : UNIT * StrictMath.exp(((double) logit - highest) / temperature));
    }

    /** Turns 64 random bits into one of the likeliest tokens that have the fraction {@code topP} of the weight. */
    int draw(double topP, long randomBits) {
        long[] total = {Arrays.stream(weights).sum()};
        sumOverRanks.accept(total);
        long needed = Math.min(total[0], (long) Math.ceil(topP * total[0]));
        long kept = topP < 1 ? quantile(needed - 1).cumulativeWeight() : total[0];
        return quantile(Math.unsignedMultiplyHigh(randomBits, kept)).token();
    }

    /**
     * Finds the first token whose cumulative weight exceeds a given one. This is a radix selection: each round adds up
     * the remaining tokens' weights by one digit of their keys, and keeps the tokens of the digit that holds the answer.
     */
    private Quantile quantile(long weight) {
        int[] remaining = IntStream.range(0, keys.length).toArray();
        long key = 0;
        long before = 0;
        long through = 0;
        for (int round = Math.ceilDiv(TokenKeys.BITS, DIGIT_BITS) - 1; round >= 0; round--) {
            int shift = round * DIGIT_BITS;
            long[] byDigit = new long[DIGITS];
            for (int i : remaining) {
                byDigit[(int) ((keys[i] >>> shift) % DIGITS)] += weights[i];
            }
            sumOverRanks.accept(byDigit);
            int digit = DIGITS - 1;
            while (before + byDigit[digit] <= weight) {
                before += byDigit[digit--];
            }
            through = before + byDigit[digit];
            long prefix = key * DIGITS + digit;
            remaining = Arrays.stream(remaining)
                    .filter(i -> keys[i] >>> shift == prefix)
                    .toArray();
            key = prefix;
        }
        return new Quantile(TokenKeys.token(key), through);
    }
}
