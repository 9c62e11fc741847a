package dev.muster.cli.internal.rehearse.model;

/** The model that stands for a pipeline's stage: a stack of MLPs, each with a norm and a residual. */
public record MlpStack(String stage, int tp) {
    /** The number of MLPs. */
    public static final int LAYERS = 3;

    /** Returns the width of each MLP, which the stage's tp does not divide unless it is 1. */
    public int width() {
        return 8 * tp + 1;
    }

    /** Returns the seed of a layer. */
    public Seed seed(int layer) {
        return Seed.ROOT.of("tower").of(stage).of(layer);
    }
}
