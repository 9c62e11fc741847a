package dev.muster;

import dev.muster.collective.Capabilities;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Operation;
import dev.muster.internal.call.Dispatcher;
import dev.muster.internal.call.Dispatcher.Permit;
import dev.muster.internal.call.MessageBroadcast;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One member's end of a group, from {@link Rank#group}. Its calls have finished when they return, on every backend;
 * {@link #on} gives the same calls enqueued. Either way they run in the order issued.
 *
 * <p>One thread at a time makes calls. {@link #abort}, {@link #fail}, {@link #check} and {@link #close} are safe from
 * any thread. The rank closes a communicator that is still open.
 */
public final class Communicator extends Operations implements AutoCloseable {
    private final MessageBroadcast messages;
    private final Consumer<Communicator> whenClosed;

    /** The last view handed out; a race between threads costs no more than another view. */
    private @Nullable StreamCommunicator lastView;

    Communicator(Dispatcher dispatcher, Consumer<Communicator> whenClosed) {
        super(dispatcher, null);
        this.whenClosed = whenClosed;
        messages = new MessageBroadcast(dispatcher);
    }

    /** Returns the group's name; that of an axis is its key, such as {@code attention.tp}. */
    public String name() {
        return dispatcher.group().name();
    }

    /** Returns the kind of memory that calls take. */
    public MemoryKind kind() {
        return dispatcher.group().device().kind();
    }

    /** Returns the name of the backend that the members chose. */
    public String backend() {
        return dispatcher.group().backend();
    }

    /**
     * Returns the name of the algorithm that ran the last call, or the backend's name if it does not say. After an enqueued
     * call on host memory, {@link #synchronize} first.
     */
    public String lastAlgorithm() {
        return dispatcher.lastAlgorithm();
    }

    /** Returns what the backend can do and what it promises. */
    public Capabilities capabilities() {
        return dispatcher.group().capabilities();
    }

    /** Returns this communicator's calls in the form that only enqueues them on a stream. */
    public StreamCommunicator on(DeviceStream stream) {
        StreamCommunicator view = lastView;
        if (view == null || !view.stream().equals(stream)) {
            if (stream.kind() != kind()) {
                throw new IllegalArgumentException(
                        this + " moves " + kind() + " memory, but the stream works on " + stream.kind());
            }
            view = new StreamCommunicator(dispatcher, stream);
            lastView = view;
        }
        return view;
    }

    /**
     * Lets peers read a buffer in place, on backends where they must map it first; without this it is staged. All
     * members call it together, each with a buffer of its own. The registration lasts until the buffer or the
     * communicator is closed. On host memory it is never needed.
     */
    public void register(Buffer buffer) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.REGISTER)
                    .typeOf(buffer)
                    .count(buffer.count())
                    .source(buffer, 0);
            permit.submit(null);
        }
    }

    /**
     * Sends bytes of any length to all other members, which call {@link #receiveMessage} with this member as the root.
     * It has no deadline, and needs a group on host memory.
     */
    public void broadcastMessage(byte[] message) {
        messages.send(message);
    }

    /**
     * Sleeps until the root broadcasts a message. It has no deadline: a death, an abort or an interrupt ends it with a
     * {@link CommunicationException}.
     *
     * @return the message, or nothing once the root has closed its end, after which the group is of no more use
     */
    public Optional<byte[]> receiveMessage(int root) {
        return messages.receive(root);
    }

    /**
     * Waits for every call that was enqueued, on whichever stream.
     *
     * @throws CommunicationException if one has failed, or does not finish by the deadline
     */
    public void synchronize() {
        try (Permit permit = dispatcher.enter()) {
            permit.synchronize();
        }
    }

    /**
     * Does not wait, but throws if the communicator is known to have failed.
     *
     * @throws CommunicationException if a call has failed, here or on a peer
     */
    public void check() {
        dispatcher.check();
    }

    /** Fails the communicator: a call in progress throws, and so do the peers' if the backend can tell them. */
    public void abort() {
        dispatcher.abort("aborted the group");
    }

    /** Acts as {@link #abort()} does, with a reason that the peers' errors show. */
    public void abort(String reason) {
        dispatcher.abort("aborted the group: " + reason);
    }

    /** Labels the calls that follow in flight recordings, and so in {@code muster trace}. An empty name removes the label. */
    public void label(String name) {
        label(name, -1);
    }

    /**
     * Labels the calls that follow with a name and a number, such as {@code "layer"} and 7. The text is only put together when a
     * call is recorded, so this allocates nothing. A negative number is not shown.
     */
    public void label(String name, int number) {
        dispatcher.label(Objects.requireNonNull(name, "name"), number);
    }

    /**
     * Fails the communicator because this member cannot do its part, as when its own work between two calls has thrown.
     * It acts as {@link #abort} does, but the reason is {@code BACKEND} and the peers' errors show the cause.
     */
    public void fail(Throwable cause) {
        dispatcher.fail(Objects.requireNonNull(cause, "cause"));
    }

    /**
     * Waits for enqueued calls and releases this member's end, without waiting for peers to do the same. A call that
     * another thread is in is aborted. If all members close a group, asking for it again forms it anew.
     */
    @Override
    public void close() {
        dispatcher.close();
        whenClosed.accept(this);
    }

    @Override
    public String toString() {
        return dispatcher.group().toString();
    }
}
