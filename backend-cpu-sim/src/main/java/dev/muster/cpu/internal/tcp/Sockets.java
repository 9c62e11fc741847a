package dev.muster.cpu.internal.tcp;

import java.io.Closeable;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.ProtocolFamily;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;

/** How sockets are opened, watched and closed. */
final class Sockets {
    private static final int PROBES = 3;

    /** Linux takes no more. */
    private static final int MOST_SECONDS = Short.MAX_VALUE;

    private Sockets() {}

    static ProtocolFamily family(InetAddress address) {
        return address instanceof Inet4Address ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6;
    }

    /**
     * Makes an idle connection fail once the other host has been out of reach for about {@code timeout}. The kernel
     * answers the probes, so a process that is merely paused is not taken for lost.
     */
    static void keepAlive(SocketChannel channel, Duration timeout) throws IOException {
        channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
        if (channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
            int seconds = Math.clamp(timeout.toSeconds() / (PROBES + 1), 1, MOST_SECONDS);
            channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds)
                    .setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, seconds)
                    .setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, PROBES);
        }
    }

    static void close(Closeable resource) {
        try {
            resource.close();
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Cannot close " + resource, e);
        }
    }
}
