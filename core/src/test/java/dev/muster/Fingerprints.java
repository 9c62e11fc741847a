package dev.muster;

/** Lets the tests of other packages tell whether two plans would join each other. */
public final class Fingerprints {
    private Fingerprints() {}

    public static String of(Plan plan) {
        return plan.fingerprint();
    }
}
