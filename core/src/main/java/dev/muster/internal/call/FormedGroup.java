package dev.muster.internal.call;

import dev.muster.collective.Collective;
import dev.muster.internal.algorithm.AlgorithmRunner;

/** One member's end of a group that has formed: all that a {@link Dispatcher} takes over. */
public record FormedGroup(GroupInfo info, Collective collective, AlgorithmRunner algorithms, CallLog log) {
    /** Returns the same group with a wrapper around its backend, which may change what the group promises. */
    public FormedGroup wrapped(GroupInfo info, Collective wrapper) {
        return new FormedGroup(info, wrapper, algorithms, log);
    }
}
