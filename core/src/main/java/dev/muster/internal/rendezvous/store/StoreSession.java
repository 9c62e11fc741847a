package dev.muster.internal.rendezvous.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.internal.rendezvous.store.StoreSecret.Side;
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
final class StoreSession {
    private static final int FIRST_BUFFER_BYTES = 512;
    private static final int MOST_KEY_BYTES = 4096;
    private static final int MOST_KEYS = 1024;

    private final TcpStoreServer server;
    private final KeyValueTable table;
    private final StoreSecret secret;
    private final SelectionKey key;
    private final SocketChannel channel;
    private final Runnable watcher = this::resumeWait;
    private final List<String> held = new ArrayList<>();
    private ByteBuffer input = StoreProtocol.allocate(FIRST_BUFFER_BYTES);
    private ByteBuffer reply = StoreProtocol.allocate(0);
    private List<String> awaited = List.of();
    private byte[] clientNonce = {};
    private byte[] serverNonce = {};
    private boolean validated;
    private boolean admitted;
    private boolean wrote;

    StoreSession(TcpStoreServer server, KeyValueTable table, StoreSecret secret, SelectionKey key) {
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
            if (!admitted || input.capacity() >= StoreProtocol.MOST_BYTES) {
                throw new ProtocolException("a request is longer than " + input.capacity() + " bytes");
            }
            input = StoreProtocol.allocate(2 * input.capacity()).put(input.flip());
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
        require(validated == (opcode != StoreProtocol.VALIDATE), "the magic number comes first, and once");
        require(awaited.isEmpty() || opcode == StoreProtocol.CANCEL_WAIT, "a client that waits can only cancel");
        switch (opcode) {
            case StoreProtocol.VALIDATE -> validate(input.getInt());
            case StoreProtocol.CHALLENGE -> challenge(StoreProtocol.blob(input, StoreSecret.NONCE_BYTES));
            case StoreProtocol.PROVE -> prove(StoreProtocol.blob(input, StoreSecret.NONCE_BYTES), text());
            default -> {
                require(admitted, "the client has not proved that it has the secret");
                actForMember(opcode);
            }
        }
    }

    private void actForMember(byte opcode) throws IOException {
        switch (opcode) {
            case StoreProtocol.SET -> set(text(), value());
            case StoreProtocol.COMPARE_SET -> compareAndSet(text(), value(), value());
            case StoreProtocol.GET -> get(text());
            case StoreProtocol.ADD -> add(text(), input.getLong());
            case StoreProtocol.CHECK ->
                answer(new StoreMessage().code(missing(keys()) == null ? StoreProtocol.YES : StoreProtocol.NO));
            case StoreProtocol.WAIT -> {
                awaited = keys();
                resumeWait();
            }
            case StoreProtocol.CANCEL_WAIT -> {
                endWait();
                answer(new StoreMessage().code(StoreProtocol.CANCELLED));
            }
            case StoreProtocol.DELETE -> answer(new StoreMessage().int64(table.delete(text()) ? 1 : 0));
            case StoreProtocol.PING -> answer(new StoreMessage().int32(input.getInt()));
            case StoreProtocol.DISCARD -> table.discard(text());
            case StoreProtocol.HOLD -> {
                require(held.size() < MOST_KEYS, "the client holds too many keys");
                held.add(text());
            }
            case StoreProtocol.RETIRE -> {
                server.release(this);
                answer(new StoreMessage().code(StoreProtocol.YES));
            }
            default -> throw new ProtocolException("there is no opcode " + opcode);
        }
    }

    private void validate(int magic) throws ProtocolException {
        require(magic == StoreProtocol.MAGIC, "the magic number is wrong");
        validated = true;
        // PyTorch's clients know of no proof.
        admitted = !secret.isSet();
    }

    private void challenge(byte[] nonce) throws ProtocolException {
        require(serverNonce.length == 0 && nonce.length == StoreSecret.NONCE_BYTES, "a client sends one whole nonce");
        clientNonce = nonce;
        serverNonce = secret.nonce();
        answer(new StoreMessage().blob(serverNonce));
    }

    private void prove(byte[] proof, String hostProcess) throws IOException {
        require(serverNonce.length > 0, "a proof answers a challenge");
        if (!secret.isProved(proof, Side.CLIENT, clientNonce, serverNonce)) {
            refuse(StoreProtocol.WRONG_SECRET);
        } else if (!server.admit(this, hostProcess)) {
            refuse(StoreProtocol.OTHER_HOST);
        }
        admitted = true;
        answer(new StoreMessage().code(StoreProtocol.YES).blob(secret.proof(Side.SERVER, clientNonce, serverNonce)));
    }

    private void refuse(byte why) throws IOException {
        channel.write(new StoreMessage().code(why).toBuffer());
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
        answer(new StoreMessage().blob(value == null ? expected : value));
    }

    /** PyTorch's server ends the connection if the key is missing. Here a discard may have come since the check. */
    private void get(String name) {
        byte[] value = table.get(name);
        answer(new StoreMessage().blob(value == null ? new byte[0] : value));
    }

    private void add(String name, long increment) throws ProtocolException {
        byte[] value = table.get(name);
        try {
            long sum = increment + (value == null ? 0 : Long.parseLong(new String(value, ISO_8859_1)));
            set(name, Long.toString(sum).getBytes(ISO_8859_1));
            answer(new StoreMessage().int64(sum));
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
            answer(new StoreMessage().code(StoreProtocol.YES));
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

    private void answer(StoreMessage frame) {
        reply = frame.toBuffer();
    }

    private String text() throws ProtocolException {
        return new String(StoreProtocol.blob(input, MOST_KEY_BYTES), ISO_8859_1);
    }

    private byte[] value() throws ProtocolException {
        return StoreProtocol.blob(input, StoreProtocol.MOST_BYTES);
    }

    private List<String> keys() throws ProtocolException {
        List<String> names = new ArrayList<>();
        for (int left = StoreProtocol.length(input.getLong(), MOST_KEYS); left > 0; left--) {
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
