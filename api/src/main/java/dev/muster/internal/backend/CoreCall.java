package dev.muster.internal.backend;

import dev.muster.collective.Call;

/** A call as {@code core} makes it. A wrapper may pass a backend a call of another class. */
public interface CoreCall extends Call {
    /** Returns the header of the call's {@link CallSignature}. */
    long header();

    /** Notes which of a backend's own algorithms runs the call. */
    void setAlgorithm(String name);
}
