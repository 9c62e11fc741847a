package dev.muster.cpu.internal.collective;

/** The algorithms of the {@code cpu} backend. Each is a {@link Protocol}, and for an all-reduce a number of shots. */
enum Variant {
    STAGED_ONE_SHOT("staged-one-shot", true, false),
    STAGED_TWO_SHOT("staged-two-shot", true, true),
    MAPPED_ONE_SHOT("mapped-one-shot", false, false),
    MAPPED_TWO_SHOT("mapped-two-shot", false, true);

    /** The name by which users ask for the variant, and {@code bench} shows it. */
    final String algorithm;

    final boolean staged;
    final boolean twoShot;

    Variant(String algorithm, boolean staged, boolean twoShot) {
        this.algorithm = algorithm;
        this.staged = staged;
        this.twoShot = twoShot;
    }
}
