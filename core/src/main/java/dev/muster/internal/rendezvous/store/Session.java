package dev.muster.internal.rendezvous.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.internal.rendezvous.store.Secret.Side;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The server's end of one connection. Whatever breaks the protocol ends this connection and no other.
 *
 * <p>A request is acted on only when all of it has arrived, and none while a reply is waiting to go out. A connection
 * thus holds one request and one reply at most; and until it is admitted, no more than its first small buffer.
 */
final class Session {
    private static final int FIRST_BUFFER_BYTES = 512;
    private static final int MOST_KEY_BYTES = 4096;
    private static final int MOST_KEYS = 1024;

    private final StoreServer server;
    private final Table table;
    private final Secret secret;
    private final SelectionKey key;
    private final SocketChannel channel;
    private final Runnable watcher = this::resumeWait;
    private final List<String> held = new ArrayList<>();
    private ByteBuffer input = Protocol.allocate(FIRST_BUFFER_BYTES);
    private ByteBuffer reply = Protocol.allocate(0);
    private List<String> awaited = List.of();
    private byte[] clientNonce = {};
    private byte[] serverNonce = {};
    private boolean validated;
    private boolean admitted;
    private boolean wrote;

    Session(StoreServer server, Table table, Secret secret, SelectionKey key) {
        this.server = server;
        this.table = table;
        this.secret = secret;
        this.key = key;
        channel = (SocketChannel) key.channel();
    }

    /** Returns whether the client has left anything in the store, as every rank that has joined has. */
    boolean hasWritten() {
        return wrote;
    }

    /** Does what can be done without waiting. */
    void serve() throws IOException {
        if (key.isReadable() && channel.read(input) < 0) {
            throw new EOFException();
        }
        input.flip();
        boolean answered = flush();
        while (answered && next()) {
            answered = flush();
        }
        input.compact();
        if (answered && !input.hasRemaining()) {
            if (!admitted || input.capacity() >= Protocol.MOST_BYTES) {
                throw new ProtocolException("a request is longer than " + input.capacity() + " bytes");
            }
            input = Protocol.allocate(2 * input.capacity()).put(input.flip());
        }
        key.interestOps(answered ? SelectionKey.OP_READ : SelectionKey.OP_WRITE);
    }

    private boolean flush() throws IOException {
        if (reply.hasRemaining()) {
            channel.write(reply);
        }
        return !reply.hasRemaining();
    }

    private boolean next() throws IOException {
        int start = input.position();
        try {
            act(input.get());
            return true;
        } catch (BufferUnderflowException _) {
            input.position(start);
            return false;
        }
    }

    private void act(byte opcode) throws IOException {
        require(validated == (opcode != Protocol.VALIDATE), "the magic number comes first, and once");
        require(awaited.isEmpty() || opcode == Protocol.CANCEL_WAIT, "a client that waits can only cancel");
        switch (opcode) {
            case Protocol.VALIDATE -> validate(input.getInt());
            case Protocol.CHALLENGE -> challenge(Protocol.blob(input, Secret.NONCE_BYTES));
            case Protocol.PROVE -> prove(Protocol.blob(input, Secret.NONCE_BYTES), text());
            default -> {
                require(admitted, "the client has not proved that it has the secret");
                actForMember(opcode);
            }
        }
    }

    private void actForMember(byte opcode) throws IOException {
        switch (opcode) {
            case Protocol.SET -> set(text(), value());
            case Protocol.COMPARE_SET -> compareAndSet(text(), value(), value());
            case Protocol.GET -> get(text());
            case Protocol.ADD -> add(text(), input.getLong());
            case Protocol.CHECK -> answer(new Frame().code(missing(keys()) == null ? Protocol.YES : Protocol.NO));
            case Protocol.WAIT -> {
                awaited = keys();
                resumeWait();
            }
            case Protocol.CANCEL_WAIT -> {
                endWait();
                answer(new Frame().code(Protocol.CANCELLED));
            }
            case Protocol.DELETE -> answer(new Frame().int64(table.delete(text()) ? 1 : 0));
            case Protocol.PING -> answer(new Frame().int32(input.getInt()));
            case Protocol.DISCARD -> table.discard(text());
            case Protocol.HOLD -> {
                require(held.size() < MOST_KEYS, "the client holds too many keys");
                held.add(text());
            }
            case Protocol.RETIRE -> {
                server.release(this);
                answer(new Frame().code(Protocol.YES));
            }
            default -> throw new ProtocolException("there is no opcode " + opcode);
        }
    }

    private void validate(int magic) throws ProtocolException {
        require(magic == Protocol.MAGIC, "the magic number is wrong");
        validated = true;
        // PyTorch's clients know of no proof.
        admitted = !secret.isSet();
    }

    private void challenge(byte[] nonce) throws ProtocolException {
        require(serverNonce.length == 0 && nonce.length == Secret.NONCE_BYTES, "a client sends one whole nonce");
        clientNonce = nonce;
        serverNonce = secret.nonce();
        answer(new Frame().blob(serverNonce));
    }

    private void prove(byte[] proof, String hostProcess) throws IOException {
        require(serverNonce.length > 0, "a proof answers a challenge");
        if (!secret.isProved(proof, Side.CLIENT, clientNonce, serverNonce)) {
            refuse(Protocol.WRONG_SECRET);
        } else if (!server.admit(this, hostProcess)) {
            refuse(Protocol.OTHER_HOST);
        }
        admitted = true;
        answer(new Frame().code(Protocol.YES).blob(secret.proof(Side.SERVER, clientNonce, serverNonce)));
    }

    private void refuse(byte why) throws IOException {
        channel.write(new Frame().code(why).toBuffer());
        throw new ProtocolException("the client was refused");
    }

    private void set(String name, byte[] value) throws ProtocolException {
        table.set(name, value);
        wrote = true;
        server.recognise(this);
    }

    private void compareAndSet(String name, byte[] expected, byte[] desired) throws ProtocolException {
        byte[] value = table.get(name);
        if (value == null ? expected.length == 0 : Arrays.equals(value, expected)) {
            set(name, desired);
            value = desired;
        }
        answer(new Frame().blob(value == null ? expected : value));
    }

    /** PyTorch's server ends the connection if the key is missing. Here a discard may have come since the check. */
    private void get(String name) {
        byte[] value = table.get(name);
        answer(new Frame().blob(value == null ? new byte[0] : value));
    }

    private void add(String name, long increment) throws ProtocolException {
        byte[] value = table.get(name);
        try {
            long sum = increment + (value == null ? 0 : Long.parseLong(new String(value, ISO_8859_1)));
            set(name, Long.toString(sum).getBytes(ISO_8859_1));
            answer(new Frame().int64(sum));
        } catch (NumberFormatException _) {
            throw new ProtocolException("the value of " + name + " is no number");
        }
    }

    private void resumeWait() {
        String missing = missing(awaited);
        if (missing != null) {
            table.watch(missing, watcher);
        } else {
            awaited = List.of();
            answer(new Frame().code(Protocol.YES));
            key.interestOps(SelectionKey.OP_WRITE);
        }
    }

    private void endWait() {
        awaited.forEach(name -> table.unwatch(name, watcher));
        awaited = List.of();
    }

    private @Nullable String missing(List<String> names) {
        return names.stream()
                .filter(name -> table.get(name) == null)
                .findFirst()
                .orElse(null);
    }

    private void answer(Frame frame) {
        reply = frame.toBuffer();
    }

    private String text() throws ProtocolException {
        return new String(Protocol.blob(input, MOST_KEY_BYTES), ISO_8859_1);
    }

    private byte[] value() throws ProtocolException {
        return Protocol.blob(input, Protocol.MOST_BYTES);
    }

    private List<String> keys() throws ProtocolException {
        List<String> names = new ArrayList<>();
        for (int left = Protocol.length(input.getLong(), MOST_KEYS); left > 0; left--) {
            names.add(text());
        }
        return names;
    }

    private static void require(boolean holds, String rule) throws ProtocolException {
        if (!holds) {
            throw new ProtocolException(rule);
        }
    }

    void close() throws IOException {
        endWait();
        channel.close();
        for (String name : held) {
            table.set(name, new byte[0]);
        }
    }
}
