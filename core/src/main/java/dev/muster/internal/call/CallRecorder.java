package dev.muster.internal.call;

import dev.muster.collective.CommunicationException;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/**
 * The link to the JDK's flight recorder. Until somebody starts that, a call pays for reading one flag, and no event
 * class is loaded; without the module {@code jdk.jfr} it pays nothing.
 */
final class CallRecorder {
    private static final boolean INSTALLED =
            ModuleLayer.boot().findModule("jdk.jfr").isPresent();

    /** A call that is being recorded. */
    interface Span {
        void finish(GroupInfo group, CallRecord call, @Nullable CommunicationException failure);
    }

    private CallRecorder() {}

    /** Returns whether the flight recorder has ever been started. */
    static boolean isStarted() {
        return INSTALLED && FlightRecorder.isInitialized();
    }

    /** Starts to record a call, or returns null if no recording wants it. */
    static @Nullable Span begin(GroupInfo group) {
        if (!group.recorded() || !CallEvent.PROBE.isEnabled()) {
            return null;
        }
        return CallEvent.start();
    }
}
