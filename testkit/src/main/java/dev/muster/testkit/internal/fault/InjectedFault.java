package dev.muster.testkit.internal.fault;

import java.time.Duration;
import java.util.function.Supplier;

/** What befalls a rank at one of its calls. */
public sealed interface InjectedFault {
    /** The rank dies, and is unwound by an error. */
    record Death(Supplier<Error> error) implements InjectedFault {}

    /** The rank is held back. */
    record Stall(Duration length) implements InjectedFault {}

    /** A world rank, and one of its calls. */
    record CallId(int rank, long call) {
        public CallId {
            if (rank < 0 || call < 1) {
                throw new IllegalArgumentException(
                        "there is no call " + call + " of rank " + rank + "; ranks count from 0, and calls from 1");
            }
        }
    }
}
