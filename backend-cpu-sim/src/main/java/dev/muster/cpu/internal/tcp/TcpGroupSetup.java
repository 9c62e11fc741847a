package dev.muster.cpu.internal.tcp;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** Connects every member of a group to every other: each connects to those before it, and accepts those after it. */
final class TcpGroupSetup {
    private static final String VERSION = "2";

    private final GroupContext group;
    private final int self;

    /** Two for each peer, in group order. */
    private final List<SocketChannel> channels = new ArrayList<>();

    TcpGroupSetup(GroupContext group) {
        this.group = group;
        self = group.rank();
    }

    TcpCollective connect() {
        try (ConnectionAcceptor listener = new ConnectionAcceptor(ownAddress(), self, group.size())) {
            List<byte[]> endpoints = group.share(endpoint(listener.address()));
            String secret = group.owner().settings().get(Setting.SECRET).orElse("");
            ConnectionTokens tokens = new ConnectionTokens(secret, endpoints);
            listener.start(tokens);
            for (int peer = 0; peer < self; peer++) {
                connectTo(peer, address(endpoints.get(peer)), tokens);
            }
            // After this, every connection has been accepted, and a member that could not connect has said why.
            group.share(new byte[0]);
            for (int peer = self + 1; peer < group.size(); peer++) {
                for (int socket = 0; socket < PeerConnection.SOCKETS; socket++) {
                    channels.add(listener.take(peer, socket));
                }
            }
            TcpCollective collective = new TcpCollective(group, channels);
            channels.clear();
            return collective;
        } catch (IOException e) {
            throw new UnavailableException("the sockets cannot be set up (" + e + ")", e);
        } finally {
            channels.forEach(Sockets::close);
        }
    }

    private InetAddress ownAddress() {
        try {
            return ListenAddress.choose(group);
        } catch (IOException e) {
            throw new UnavailableException("no address to listen on was found (" + e + "); " + ListenAddress.REMEDY, e);
        }
    }

    private static byte[] endpoint(InetSocketAddress address) throws IOException {
        // The scope of an IPv6 address names an interface of this host, and means nothing on another.
        String host =
                InetAddress.getByAddress(address.getAddress().getAddress()).getHostAddress();
        return (VERSION + " " + host + " " + address.getPort() + " " + UUID.randomUUID()).getBytes(US_ASCII);
    }

    private static InetSocketAddress address(byte[] endpoint) {
        String[] words = new String(endpoint, US_ASCII).split(" ", -1);
        if (!words[0].equals(VERSION)) {
            throw new UnavailableException("a peer's tcp backend has version " + words[0] + " and this one " + VERSION
                    + "; run the same release of Muster on all ranks");
        }
        return new InetSocketAddress(InetAddress.ofLiteral(words[1]), Integer.parseInt(words[2]));
    }

    private void connectTo(int peer, InetSocketAddress address, ConnectionTokens tokens) {
        String target =
                "rank " + group.members().get(peer) + " at " + address.getHostString() + ":" + address.getPort();
        try (Selector selector = Selector.open()) {
            for (int socket = 0; socket < PeerConnection.SOCKETS; socket++) {
                ByteBuffer hello = ByteBuffer.allocate(ConnectionAcceptor.HELLO_BYTES)
                        .putInt(self)
                        .putInt(socket)
                        .put(tokens.token(self, peer, socket));
                byte[] answer = handshake(selector, address, hello.flip());
                if (!MessageDigest.isEqual(answer, tokens.token(peer, self, socket))) {
                    throw new UnavailableException(
                            target + " closed or refused the connection, as it does unless both have the same "
                                    + Setting.SECRET);
                }
            }
        } catch (IOException e) {
            throw new UnavailableException(
                    target + " is out of reach (" + e + "); if the address is wrong, " + ListenAddress.REMEDY, e);
        }
    }

    private byte[] handshake(Selector selector, InetSocketAddress address, ByteBuffer hello) throws IOException {
        // Half, so that the peers hear this reason before they give up on this member.
        long end = System.nanoTime() + TimeUnit.NANOSECONDS.convert(group.timeLeft()) / 2;
        SocketChannel channel = SocketChannel.open(Sockets.family(address.getAddress()));
        channels.add(channel);
        SelectionKey key = channel.configureBlocking(false).register(selector, SelectionKey.OP_CONNECT);
        channel.connect(address);
        while (!channel.finishConnect()) {
            await(selector, end);
        }
        channel.write(hello);
        key.interestOps(SelectionKey.OP_READ);
        ByteBuffer answer = ByteBuffer.allocate(ConnectionTokens.TOKEN_BYTES);
        while (channel.read(answer) >= 0 && answer.hasRemaining()) {
            await(selector, end);
        }
        key.cancel();
        return answer.array();
    }

    private void await(Selector selector, long end) throws IOException {
        if (Thread.currentThread().isInterrupted()) {
            int rank = group.owner().worldRank();
            throw new CommunicationException(
                    Reason.INTERRUPTED, List.of(rank), "rank " + rank + " was interrupted while connecting");
        }
        long left = end - System.nanoTime();
        if (left <= 0) {
            int rank = group.owner().worldRank();
            throw new SocketTimeoutException("rank " + rank + " got no answer");
        }
        selector.select(_ -> {}, TimeUnit.NANOSECONDS.toMillis(left) + 1);
    }
}
