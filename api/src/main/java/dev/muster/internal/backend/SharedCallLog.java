package dev.muster.internal.backend;

import java.lang.foreign.MemorySegment;
import java.util.function.IntFunction;

/**
 * The log of a member's last calls, which {@code core} keeps for error messages. A group's context implements it, so
 * that a backend with shared memory can have the log kept where peers can read it.
 */
public interface SharedCallLog {
    /** The size of one member's log. */
    int LOG_BYTES = 192;

    /** Keeps the members' logs in the given memory, which starts as zeros, until {@link #unshareLogs}. */
    void shareLogs(IntFunction<MemorySegment> logOfMember);

    /** Stops using the shared memory, which is about to be unmapped. */
    void unshareLogs();
}
