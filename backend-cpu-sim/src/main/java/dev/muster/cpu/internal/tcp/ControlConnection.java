package dev.muster.cpu.internal.tcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The control connection to one peer. It carries one message each way, the reason why its sender leaves the group, and
 * then ends. Being empty until then, it takes that message at once however full the data connection is. An end with no
 * message is a death.
 *
 * <p>The message is three lines: the reason, the world ranks at fault, and the text. Safe for concurrent use.
 */
final class ControlConnection {
    private static final int MOST_BYTES = 2048;
    private static final int MOST_RANKS = 128;

    private final SocketChannel channel;
    private final int worldRank;
    private final ByteBuffer received = ByteBuffer.allocate(MOST_BYTES);
    private volatile @Nullable CommunicationException departure;
    private boolean sent;

    ControlConnection(SocketChannel channel, int worldRank) {
        this.channel = channel;
        this.worldRank = worldRank;
    }

    /** Tells the peer, unless it has been told. */
    synchronized void send(CommunicationException why) {
        if (sent) {
            return;
        }
        sent = true;
        String ranks =
                why.ranks().stream().limit(MOST_RANKS).map(String::valueOf).collect(joining(" "));
        byte[] text = (why.reason().name() + "\n" + ranks + "\n" + why.getMessage()).getBytes(UTF_8);
        try {
            channel.write(ByteBuffer.wrap(text, 0, Math.min(text.length, MOST_BYTES)));
            channel.shutdownOutput();
        } catch (IOException _) {
            // The peer has gone first.
        }
    }

    /** Returns why the peer has left, as far as {@link #poll} has found. */
    @Nullable
    CommunicationException departure() {
        return departure;
    }

    /** Reads what has arrived, without waiting. */
    synchronized void poll() {
        if (departure != null) {
            return;
        }
        try {
            int read;
            do {
                read = channel.read(received);
            } while (read > 0);
            if (read < 0 || !received.hasRemaining()) {
                departure = decode("died: its connection ended with no reason given");
            }
        } catch (IOException e) {
            departure = decode("died, or the link to it was cut (" + e.getMessage() + ")");
        }
    }

    private CommunicationException decode(String otherwise) {
        String[] lines = new String(received.array(), 0, received.position(), UTF_8).split("\n", 3);
        try {
            if (lines.length == 3) {
                List<Integer> ranks = Arrays.stream(lines[1].split(" "))
                        .filter(word -> !word.isEmpty())
                        .map(Integer::valueOf)
                        .toList();
                return new CommunicationException(Reason.valueOf(lines[0]), ranks, lines[2]);
            }
        } catch (IllegalArgumentException _) {
            // Words that no member writes count as none.
        }
        return new CommunicationException(Reason.PEER_DIED, List.of(worldRank), "rank " + worldRank + " " + otherwise);
    }
}
