package dev.muster;

import dev.muster.internal.call.Dispatcher;
import dev.muster.memory.DeviceStream;

/**
 * A {@link Communicator}'s calls, enqueued on one stream. It is a view with no state of its own, and needs no closing.
 * The stream stays the caller's, and one thread at a time uses a communicator and all its views.
 *
 * <p>Arguments are checked at once, and counts and batches are copied. Buffers are read and written when the stream
 * reaches the call, which is also when its deadline starts; a buffer may be closed in the meantime. A failure surfaces
 * at the next call, at {@link Communicator#synchronize} and from {@link Communicator#check}.
 */
public final class StreamCommunicator extends Operations {
    private final DeviceStream target;

    StreamCommunicator(Dispatcher dispatcher, DeviceStream stream) {
        super(dispatcher, stream);
        target = stream;
    }

    /** Returns the stream that calls are enqueued on. */
    public DeviceStream stream() {
        return target;
    }
}
