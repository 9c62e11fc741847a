package dev.muster.cpu.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.CommunicationException.Reason;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class PeerConnectionTest {
    /** A wait for a message has no deadline, and the control connection says that the peer lives. */
    @Test
    @Timeout(60)
    void aDataConnectionThatEndsAloneEndsTheWait() throws Exception {
        try (ServerSocketChannel peer =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                Selector selector = Selector.open();
                Arena arena = Arena.ofConfined();
                PeerConnection connection = new PeerConnection(
                        7,
                        List.of(call(peer), call(peer)),
                        arena.allocate(8192),
                        new ByteBufferViews(),
                        selector,
                        Duration.ofHours(1))) {
            peer.accept().close();
            connection.reader.queue.add(0, 0);
            while (connection.failure() == null) {
                connection.receive();
                Thread.sleep(20);
            }
            assertThat(connection.failure().reason()).isEqualTo(Reason.PEER_DIED);
            assertThat(connection.failure())
                    .hasMessageContainingAll("the data connection to rank 7 broke", "EOFException");
        }
    }

    private static SocketChannel call(ServerSocketChannel peer) throws Exception {
        SocketChannel channel = SocketChannel.open(peer.getLocalAddress());
        channel.configureBlocking(false);
        return channel;
    }
}
