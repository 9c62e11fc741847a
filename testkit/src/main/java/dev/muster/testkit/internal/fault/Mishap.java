package dev.muster.testkit.internal.fault;

import java.time.Duration;
import java.util.function.Supplier;

/** What befalls a rank at one of its calls. */
public sealed interface Mishap {
    /** The rank dies, and is unwound by an error. */
    record Death(Supplier<Error> unwinding) implements Mishap {}

    /** The rank is held back. */
    record Stall(Duration length) implements Mishap {}

    /** A world rank, and one of its calls. */
    record Place(int rank, long call) {
        public Place {
            if (rank < 0 || call < 1) {
                throw new IllegalArgumentException(
                        "there is no call " + call + " of rank " + rank + "; ranks count from 0, and calls from 1");
            }
        }
    }
}
