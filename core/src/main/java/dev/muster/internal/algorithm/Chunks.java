package dev.muster.internal.algorithm;

/**
 * Cuts a run into the chunks of a pipeline. A chunk before the first or after the last is empty, so the steps in which
 * a pipeline fills and drains need no special cases.
 */
final class Chunks {
    private Chunks() {}

    /**
     * Returns the elements in a chunk that passes over a chain of links. Small chunks take many steps, and large ones
     * leave links idle while the first travels down the chain; the square root balances the two.
     */
    static long length(long count, int elementBytes, int links, long mostBytes) {
        double bestBytes =
                Math.sqrt((double) AlgorithmSelector.STEP_BYTES * count * elementBytes / Math.max(1, links - 1));
        long longest = Math.max(1, Math.min((long) bestBytes, mostBytes) / elementBytes);
        return Math.max(1, Math.ceilDiv(count, BuiltInAlgorithm.pieces(count, longest)));
    }

    /** Returns where one of {@code shares} equal parts of a chunk starts, or for {@code share == shares} where it ends. */
    static long start(long count, long chunkLength, long chunk, int share, int shares) {
        long start = Math.clamp(chunk * chunkLength, 0, count);
        long end = Math.clamp((chunk + 1) * chunkLength, 0, count);
        return start + (end - start) * share / shares;
    }
}
