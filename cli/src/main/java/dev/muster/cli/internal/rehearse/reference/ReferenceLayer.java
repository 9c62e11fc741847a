package dev.muster.cli.internal.rehearse.reference;

/** A layer with all of its weights. */
interface ReferenceLayer {
    /** Returns the output for each token of one sequence. */
    double[][] apply(double[][] sequence);
}
