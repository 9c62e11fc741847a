package dev.muster.cli.internal.rehearse.sharded;

/** Chooses each row's top k experts. Every rank has all of it. */
interface ExpertGate {
    /** The experts and their weights, k for each row. */
    @SuppressWarnings("ArrayRecordComponent") // Handed over once, and never compared.
    record Choices(int[] experts, float[] weights) {}

    Choices choose(BatchStep step, Matrix rows);
}
