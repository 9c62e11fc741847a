package dev.muster.cli.internal.rehearse.model;

/** The seed of an unbounded matrix of random numbers, any part of which can be computed without the rest. */
public record Seed(long key) {
    /** The seed that all others derive from. */
    public static final Seed ROOT = new Seed(0);

    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    /** Returns an independent seed for a named part. */
    public Seed of(String name) {
        return of(name.hashCode());
    }

    /** Returns an independent seed for a numbered part. */
    public Seed of(int index) {
        return new Seed(mix(key, index));
    }

    /** Returns an element, uniform with mean 0 and variance 1. */
    public float at(int row, int column) {
        return (float) (mix(mix(key, row), column) * 0x1p-63 * Math.sqrt(3));
    }

    /** One output of SplitMix64. */
    private static long mix(long state, int index) {
        long bits = state + (index + 1L) * GOLDEN_RATIO;
        bits = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
        bits = (bits ^ (bits >>> 27)) * 0x94D049BB133111EBL;
        return bits ^ (bits >>> 31);
    }
}
