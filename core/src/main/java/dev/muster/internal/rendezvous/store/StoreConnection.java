package dev.muster.internal.rendezvous.store;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;

/**
 * A client's socket, on which nothing waits past its deadline. An interrupt stays set and does not close it,
 * since an interrupted rank still has to tell its peers; it only brings the deadline near. For one thread at a time.
 */
final class StoreConnection implements Closeable {
    private static final long LIMIT_ONCE_INTERRUPTED_NANOS = 2_000_000_000;

    private final SocketChannel channel;
    private final Selector selector;
    private final SelectionKey key;
    private Deadline limit;
    private boolean sending;

    private StoreConnection(SocketChannel channel, Deadline limit) throws IOException {
        this.channel = channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        this.limit = limit;
        selector = Selector.open();
        key = channel.configureBlocking(false).register(selector, 0);
    }

    static StoreConnection open(InetSocketAddress address, Deadline limit) throws IOException {
        SocketChannel channel = SocketChannel.open();
        Closeable opened = channel;
        try {
            StoreConnection connection = new StoreConnection(channel, limit);
            opened = connection;
            channel.connect(address);
            while (!channel.finishConnect()) {
                connection.await(SelectionKey.OP_CONNECT);
            }
            // Calling a free port of the own host again and again, the kernel may give the caller that very port.
            if (address.equals(channel.getLocalAddress())) {
                channel.setOption(StandardSocketOptions.SO_LINGER, 0);
                throw new IOException("nothing listens there");
            }
            return connection;
        } catch (IOException | RuntimeException | Error e) {
            opened.close();
            throw e;
        }
    }

    void limit(Deadline limit) {
        this.limit = limit;
    }

    void send(StoreMessage frame) throws IOException {
        ByteBuffer bytes = frame.toBuffer();
        sending = true;
        for (channel.write(bytes); bytes.hasRemaining(); channel.write(bytes)) {
            await(SelectionKey.OP_WRITE);
        }
        sending = false;
    }

    /** Returns whether a request has gone out only in part, so that no other can follow it. */
    boolean isMidRequest() {
        return sending;
    }

    byte code() throws IOException {
        return read(1).get();
    }

    long int64() throws IOException {
        return read(Long.BYTES).getLong();
    }

    byte[] blob(int mostBytes) throws IOException {
        return read(StoreProtocol.length(int64(), mostBytes)).array();
    }

    private ByteBuffer read(int count) throws IOException {
        ByteBuffer bytes = StoreProtocol.allocate(count);
        while (bytes.hasRemaining()) {
            int read = channel.read(bytes);
            if (read < 0) {
                throw new EOFException("the connection was closed");
            } else if (read == 0) {
                await(SelectionKey.OP_READ);
            }
        }
        return bytes.flip();
    }

    /** Returns whether a reply starts to arrive within a time. An interrupt ends the wait. */
    boolean awaitReply(long nanos) throws IOException {
        return select(SelectionKey.OP_READ, nanos);
    }

    private void await(int readiness) throws IOException {
        long start = System.nanoTime();
        long allowed = limit.nanosLeft();
        boolean interrupted = false;
        try {
            for (long waited = 0; waited < allowed; waited = System.nanoTime() - start) {
                if (Thread.interrupted()) {
                    interrupted = true;
                    allowed = Math.min(allowed, waited + LIMIT_ONCE_INTERRUPTED_NANOS);
                }
                if (select(readiness, allowed - waited)) {
                    return;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
        throw interrupted
                ? new InterruptedIOException("interrupted")
                : new SocketTimeoutException(
                        "no answer for " + TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start) / 1000.0 + " s");
    }

    private boolean select(int readiness, long nanos) throws IOException {
        key.interestOps(readiness);
        return selector.select(_ -> {}, Math.ceilDiv(nanos, 1_000_000)) > 0;
    }

    @Override
    public void close() throws IOException {
        try (channel) {
            selector.close();
        }
    }
}
