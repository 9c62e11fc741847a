package dev.muster.cpu.internal.tcp;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The two sockets to one peer: one for data, and one that is its {@link ControlConnection}. */
final class PeerConnection implements AutoCloseable {
    static final int SOCKETS = 2;

    /** The data socket may end before the control connection says why, but not by this much. */
    private static final long EXPLANATION_NANOS = 3_000_000_000L;

    final int worldRank;
    final MessageWriter writer;
    final MessageReader reader;
    final ControlConnection control;
    private final SocketChannel data;
    private final SocketChannel controlSocket;
    private final SelectionKey dataKey;
    private boolean unwritable;
    private boolean unreadable;
    private @Nullable IOException ioFailure;
    private long failedAt;

    PeerConnection(
            int worldRank,
            List<SocketChannel> sockets,
            MemorySegment stages,
            ByteBufferViews views,
            Selector selector,
            Duration timeout)
            throws IOException {
        this.worldRank = worldRank;
        data = sockets.getFirst().setOption(StandardSocketOptions.TCP_NODELAY, true);
        controlSocket = sockets.getLast();
        Sockets.keepAlive(controlSocket, timeout);
        writer = new MessageWriter(stages.asSlice(0, stages.byteSize() / 2), views);
        reader = new MessageReader(stages.asSlice(stages.byteSize() / 2), views);
        control = new ControlConnection(controlSocket, worldRank);
        dataKey = data.register(selector, 0);
        controlSocket.register(selector, SelectionKey.OP_READ, control);
    }

    /** Returns whether a message to or from the peer is unfinished. */
    boolean isAwaited() {
        return !writer.isDone() || !reader.isDone();
    }

    /** Sends what can be sent now, and returns whether there was anything. */
    boolean send() {
        try {
            return maySend() && writer.advance(data);
        } catch (IOException e) {
            unwritable = true;
            noteFailure(e);
            return false;
        }
    }

    /** Receives what has arrived, and returns whether there was anything. */
    boolean receive() {
        try {
            return mayReceive() && reader.advance(data);
        } catch (IOException e) {
            unreadable = true;
            noteFailure(e);
            return false;
        }
    }

    /** Has the selector wake up when {@link #send} or {@link #receive} can do more. */
    void watch() {
        dataKey.interestOps((maySend() ? SelectionKey.OP_WRITE : 0) | (mayReceive() ? SelectionKey.OP_READ : 0));
    }

    private void noteFailure(IOException cause) {
        if (ioFailure == null) {
            ioFailure = cause;
            failedAt = System.nanoTime();
        }
    }

    private boolean maySend() {
        return !writer.isDone() && !unwritable && control.departure() == null;
    }

    private boolean mayReceive() {
        return !reader.isDone() && !unreadable && reader.unexpected() == null;
    }

    /**
     * Returns why the peer will never do its part, if that is so. The news of its leaving may overtake its last data, so
     * what it sent is read to the end first.
     */
    @Nullable
    CommunicationException failure() {
        if (!isAwaited() || mayReceive()) {
            return null;
        }
        CommunicationException said = control.departure();
        if (said != null || ioFailure == null || System.nanoTime() - failedAt < EXPLANATION_NANOS) {
            return said;
        }
        // Something between the hosts has ended one of the two sockets.
        control.poll();
        return Objects.requireNonNullElse(
                control.departure(),
                new CommunicationException(
                        Reason.PEER_DIED,
                        List.of(worldRank),
                        "the data connection to rank " + worldRank + " broke (" + ioFailure + ")",
                        ioFailure));
    }

    /** Tells the peer that nothing more will come, and why. Any thread may call it. */
    void leave(CommunicationException why) {
        control.send(why);
        try {
            data.shutdownOutput();
        } catch (IOException _) {
            // The peer has gone first.
        }
    }

    @Override
    public void close() {
        Sockets.close(controlSocket);
        Sockets.close(data);
    }
}
