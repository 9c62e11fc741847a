package dev.muster.cpu.internal.tcp;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedSet;

/**
 * A member's listening socket, which is open only while its group forms. It accepts two connections from each later
 * member.
 *
 * <pre>
 * client    its group rank (4 bytes) | which socket: data or control (4) | its token (32)
 * answer    this member's token (32), or the end of the connection
 * </pre>
 *
 * No more than that is ever read from an unidentified client, and one that sends nothing holds up nobody.
 */
final class ConnectionAcceptor implements AutoCloseable {
    static final int HELLO_BYTES = 2 * Integer.BYTES + ConnectionTokens.TOKEN_BYTES;

    /** The unidentified connections that are kept beyond the members' own; then the oldest makes room. */
    private static final int MOST_UNIDENTIFIED = 128;

    private final int self;
    private final int size;
    private final Selector selector;
    private final ServerSocketChannel port;
    private final SequencedSet<SocketChannel> unidentified = new LinkedHashSet<>();
    private final Map<Origin, SocketChannel> admitted = new HashMap<>();

    private record Origin(int member, int socket) {}

    ConnectionAcceptor(InetAddress address, int self, int size) throws IOException {
        this.self = self;
        this.size = size;
        port = ServerSocketChannel.open(Sockets.family(address));
        try {
            port.bind(new InetSocketAddress(address, 0), capacity()).configureBlocking(false);
            selector = Selector.open();
        } catch (IOException e) {
            port.close();
            throw e;
        }
        port.register(selector, SelectionKey.OP_ACCEPT);
    }

    private int capacity() {
        return MOST_UNIDENTIFIED + PeerConnection.SOCKETS * size;
    }

    InetSocketAddress address() throws IOException {
        return (InetSocketAddress) port.getLocalAddress();
    }

    /** Accepts connections on another thread from now on, so that this member can make its own. */
    void start(ConnectionTokens tokens) {
        Thread.ofPlatform().name("muster-tcp-listener").daemon().start(() -> {
            try {
                while (selector.isOpen()) {
                    selector.select();
                    serve(tokens);
                }
            } catch (IOException | ClosedSelectorException e) {
                // The clients see only that their connections end, so the cause is told here.
                System.getLogger("dev.muster")
                        .log(selector.isOpen() ? Level.WARNING : Level.DEBUG, "The tcp backend stops listening: " + e);
            } finally {
                Sockets.close(port);
            }
        });
    }

    private synchronized void serve(ConnectionTokens tokens) throws IOException {
        for (SelectionKey key : selector.selectedKeys()) {
            if (key.isValid() && key.channel() instanceof SocketChannel client) {
                readHello(key, client, tokens);
            } else if (key.isValid()) {
                accept();
            }
        }
        selector.selectedKeys().clear();
    }

    private void accept() throws IOException {
        SocketChannel client = port.accept();
        if (client != null) {
            unidentified.add(client);
            client.configureBlocking(false).register(selector, SelectionKey.OP_READ, ByteBuffer.allocate(HELLO_BYTES));
        }
        if (unidentified.size() > capacity()) {
            Sockets.close(unidentified.removeFirst());
        }
    }

    private void readHello(SelectionKey key, SocketChannel client, ConnectionTokens tokens) {
        ByteBuffer hello = (ByteBuffer) key.attachment();
        try {
            if (client.read(hello) >= 0 && hello.hasRemaining()) {
                return;
            }
            key.cancel();
            if (hello.hasRemaining() || !admit(client, hello.flip(), tokens)) {
                client.close();
            }
        } catch (IOException _) {
            Sockets.close(client);
        }
        unidentified.remove(client);
    }

    private boolean admit(SocketChannel client, ByteBuffer hello, ConnectionTokens tokens) throws IOException {
        Origin origin = new Origin(hello.getInt(), hello.getInt());
        byte[] token = new byte[ConnectionTokens.TOKEN_BYTES];
        hello.get(token);
        if (origin.member() <= self
                || origin.member() >= size
                || admitted.containsKey(origin)
                || !MessageDigest.isEqual(token, tokens.token(origin.member(), self, origin.socket()))) {
            return false;
        }
        admitted.put(origin, client);
        client.write(ByteBuffer.wrap(tokens.token(self, origin.member(), origin.socket())));
        return true;
    }

    /** Hands over a connection that its client knows to have been answered. */
    synchronized SocketChannel take(int member, int socket) throws IOException {
        SocketChannel channel = admitted.remove(new Origin(member, socket));
        if (channel == null) {
            throw new IOException("member " + member + " of the group has connected to another process");
        }
        return channel;
    }

    @Override
    public synchronized void close() {
        Sockets.close(selector);
        Sockets.close(port);
        unidentified.forEach(Sockets::close);
        admitted.values().forEach(Sockets::close);
    }
}
