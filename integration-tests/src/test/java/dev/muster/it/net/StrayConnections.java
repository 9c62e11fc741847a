package dev.muster.it.net;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.condition.OS;

/** Connections that are no rank's, to a loopback port that the test has had Muster open. */
final class StrayConnections implements AutoCloseable {
    private static final AtomicBoolean DESERIALISED = new AtomicBoolean();

    private final int port;
    private final List<Socket> sockets = new ArrayList<>();

    /** Notes that it has been read. */
    private static final class Tripwire implements Serializable {
        private static final long serialVersionUID = 1;

        private void readObject(ObjectInputStream in) {
            DESERIALISED.set(true);
        }
    }

    StrayConnections(int port) {
        this.port = port;
    }

    Socket connect() throws IOException {
        Socket socket = new Socket(Loopback.ADDRESS, port);
        socket.setSoTimeout(60_000);
        sockets.add(socket);
        return socket;
    }

    /** Sends bytes, and returns all that the listener says before it ends the connection, which it must. */
    byte[] answerTo(byte[] bytes) throws IOException {
        Socket socket = connect();
        ByteArrayOutputStream answer = new ByteArrayOutputStream();
        try {
            socket.getOutputStream().write(bytes);
            socket.getInputStream().transferTo(answer);
        } catch (SocketException _) {
            // A listener that closes with bytes unread resets the connection.
        }
        return answer.toByteArray();
    }

    /** Checks what holds for every listener. Silent connections stay open, for the job to work beside them. */
    void assertHarmless() throws IOException {
        if (OS.LINUX.isCurrentOs()) {
            // Were the port bound on all addresses, it would be taken on this one too.
            new ServerSocket(port, 1, InetAddress.ofLiteral("127.0.0.2")).close();
        }
        connect().close();
        connect().getOutputStream().write(0);
        assertThat(answerTo("GET /metrics HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n".getBytes(US_ASCII)))
                .isEmpty();
        assertThat(answerTo(new byte[1 << 20])).isEmpty();
        assertThat(answerTo(serialisedObject())).isEmpty();
        assertThat(DESERIALISED).isFalse();

        Socket oldest = connect();
        for (int i = 0; i < 150; i++) {
            connect();
        }
        assertThat(oldest.getInputStream().read())
                .as("silent connections are bounded in number")
                .isEqualTo(-1);
    }

    private static byte[] serialisedObject() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(new Tripwire());
        }
        return bytes.toByteArray();
    }

    @Override
    public void close() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
