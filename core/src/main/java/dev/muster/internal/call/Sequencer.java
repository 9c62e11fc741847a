package dev.muster.internal.call;

import dev.muster.memory.DeviceStream;
import java.time.Duration;

/** Runs a communicator's calls in the order issued, whatever their streams. One thread at a time uses it. */
sealed interface Sequencer permits HostSequencer, DeviceSequencer {
    /** Returns a record that is free to describe the next call. */
    CallRecord next();

    /** Runs the call last taken from {@link #next} to its end. */
    void complete(CallRecord call);

    /** Enqueues the call last taken from {@link #next}. */
    void enqueue(CallRecord call, DeviceStream stream);

    /** Waits, under the group's deadline, for all that was enqueued. */
    void synchronize();

    /** Waits until no other thread is inside the backend, and returns whether that came about in time. */
    boolean stop(Duration timeout);
}
