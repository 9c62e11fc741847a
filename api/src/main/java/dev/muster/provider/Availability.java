package dev.muster.provider;

/** Whether a provider can be used, and if not, why. Immutable. */
public final class Availability {
    private final boolean available;
    private final String detail;

    private Availability(boolean available, String detail) {
        this.available = available;
        this.detail = detail;
    }

    /** Returns the answer of a provider that can be used. */
    public static Availability available() {
        return available("");
    }

    /** Returns the answer of a provider that can be used and has something to add, such as a library's version. */
    public static Availability available(String detail) {
        return new Availability(true, detail);
    }

    /** Returns the answer of a provider that cannot be used; each argument is a phrase for one line of text. */
    public static Availability unavailable(String reason, String remedy) {
        return new Availability(false, reason + "; " + remedy);
    }

    /** Returns whether the provider can be used. */
    public boolean isAvailable() {
        return available;
    }

    /** Returns the reason and the remedy, or what an available provider had to add, which may be nothing. */
    public String detail() {
        return detail;
    }

    @Override
    public String toString() {
        return (available ? "available" : "unavailable") + (detail.isEmpty() ? "" : ": " + detail);
    }
}
