package dev.muster.collective;

import dev.muster.memory.Buffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives that progress together, so that their order cannot deadlock. Between two members, sends meet
 * receives in the order given, and must agree in type and count. Peers are group ranks.
 *
 * <p>A batch may be run many times, and filling it again after {@link #clear} allocates nothing. It is not safe for
 * concurrent use, and does not own its buffers.
 */
public final class Batch {
    private final List<Transfer> transfers = new ArrayList<>();
    private int size;

    /** Creates an empty batch. */
    public Batch() {}

    /** Adds a send of a whole buffer. */
    public Batch send(Buffer source, int peer) {
        return send(source, 0, source.count(), peer);
    }

    /** Adds a send of {@code count} elements from {@code offset} on. */
    public Batch send(Buffer source, long offset, long count, int peer) {
        return add(true, source, offset, count, peer);
    }

    /** Adds a receive that fills a whole buffer. */
    public Batch receive(Buffer destination, int peer) {
        return receive(destination, 0, destination.count(), peer);
    }

    /** Adds a receive of {@code count} elements at {@code offset}. */
    public Batch receive(Buffer destination, long offset, long count, int peer) {
        return add(false, destination, offset, count, peer);
    }

    /** Adds the same send or receive as one in another batch. */
    public Batch add(Transfer transfer) {
        return add(transfer.send, transfer.buffer(), transfer.offset, transfer.count, transfer.peer);
    }

    private Batch add(boolean send, Buffer buffer, long offset, long count, int peer) {
        if (size == transfers.size()) {
            transfers.add(new Transfer());
        }
        Transfer transfer = transfers.get(size++);
        transfer.send = send;
        transfer.buffer = buffer;
        transfer.offset = offset;
        transfer.count = count;
        transfer.peer = peer;
        return this;
    }

    /** Removes all sends and receives, and keeps no reference to their buffers. */
    public Batch clear() {
        while (size > 0) {
            transfers.get(--size).buffer = null;
        }
        return this;
    }

    /** Returns the number of sends and receives. */
    public int size() {
        return size;
    }

    /** Returns a send or receive by its position. The object is valid until the batch is cleared. */
    public Transfer get(int index) {
        return transfers.get(Objects.checkIndex(index, size));
    }

    /** One send or receive. */
    public static final class Transfer {
        private boolean send;
        private @Nullable Buffer buffer;
        private long offset;
        private long count;
        private int peer;

        private Transfer() {}

        /** Returns true for a send and false for a receive. */
        public boolean isSend() {
            return send;
        }

        /** Returns the buffer that is read or written. */
        public Buffer buffer() {
            return Objects.requireNonNull(buffer, "buffer");
        }

        /** Returns the first element's position in the buffer. */
        public long offset() {
            return offset;
        }

        /** Returns the number of elements. */
        public long count() {
            return count;
        }

        /** Returns the group rank at the other end. */
        public int peer() {
            return peer;
        }

        @Override
        public String toString() {
            return (send ? "send(" : "receive(") + count + " " + buffer().type() + (send ? " to " : " from ") + peer
                    + ")";
        }
    }
}
