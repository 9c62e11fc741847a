package dev.muster.internal.rendezvous.store;

import dev.muster.internal.rendezvous.store.StoreConnector.Role;
import dev.muster.internal.rendezvous.store.TcpStoreClient.Request;
import dev.muster.rendezvous.Rendezvous;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** The rendezvous in a TCPStore: what each of its methods sends and reads. */
final class StoreRendezvous implements Rendezvous {
    /** PyTorch's keys start with a slash, and the store may hold PyTorch's own. */
    private static final String PREFIX = "/muster/";

    /** How often a thread that waits for a key looks whether another needs the connection. */
    private static final long TURN_NANOS = 10_000_000;

    /** The store cannot tell an empty value from none, so each gets this byte at its end. */
    private static final byte VALUE_END = 0;

    /** How many deletions are sent before their replies are read; those must fit the socket's buffer meanwhile. */
    private static final int DELETIONS_AT_ONCE = 256;

    private final TcpStoreClient client;
    private final Supplier<Deadline> deadline;

    /** Connects, and gives that and each later request the timeout. */
    StoreRendezvous(StoreConnector dialer, Duration timeout) {
        this(new TcpStoreClient(dialer, Deadline.after(timeout)), () -> Deadline.after(timeout));
    }

    private StoreRendezvous(TcpStoreClient client, Supplier<Deadline> deadline) {
        this.client = client;
        this.deadline = deadline;
    }

    @Override
    public Rendezvous within(Duration time) {
        Deadline end = Deadline.after(time);
        return new StoreRendezvous(client, () -> end);
    }

    @Override
    public void put(String key, byte[] value) {
        StoreMessage set =
                new StoreMessage().code(StoreProtocol.SET).text(PREFIX + key).blob(wrap(value));
        // It has no reply. The first is confirmed; later ones are not, so that leaving never waits for the store.
        if (client.hasWritten()) {
            client.tell(deadline.get(), set);
            return;
        }
        var _ = request(connection -> {
            connection.send(set);
            if (exists(connection, key)) {
                client.noteWritten();
            }
            return true;
        });
    }

    @Override
    public byte[] putIfAbsent(String key, byte[] value) {
        byte[] wrapped = wrap(value);
        return request(connection -> {
            byte[] winner = compareAndSet(connection, key, new byte[0], wrapped).orElse(value);
            if (Arrays.equals(winner, value)) {
                client.noteWritten();
            }
            return winner;
        });
    }

    @Override
    public Optional<byte[]> get(String key, Duration patience) {
        Deadline end = Deadline.after(patience);
        Optional<byte[]> value = request(connection -> fetch(connection, key));
        while (value.isEmpty() && left(end) > 0) {
            value = request(connection -> await(connection, key, end) ? fetch(connection, key) : Optional.empty());
        }
        return value;
    }

    private static long left(Deadline end) {
        return Thread.currentThread().isInterrupted() ? 0 : end.nanosLeft();
    }

    private static boolean exists(StoreConnection connection, String key) throws IOException {
        connection.send(new StoreMessage().code(StoreProtocol.CHECK).int64(1).text(PREFIX + key));
        return connection.code() == StoreProtocol.YES;
    }

    private boolean await(StoreConnection connection, String key, Deadline end) throws IOException {
        connection.send(new StoreMessage().code(StoreProtocol.WAIT).int64(1).text(PREFIX + key));
        do {
            if (connection.awaitReply(Math.clamp(left(end), 1, TURN_NANOS))) {
                return connection.code() == StoreProtocol.YES;
            }
        } while (left(end) > 0 && !client.isAwaitedByAnotherThread());
        connection.send(new StoreMessage().code(StoreProtocol.CANCEL_WAIT));
        return connection.code() == StoreProtocol.YES && connection.code() == StoreProtocol.CANCELLED;
    }

    /**
     * Reads a key by a comparison that no value passes. PyTorch's server ends the connection at a {@code GET} of a
     * missing key, and another rank may remove one at any time.
     */
    private static Optional<byte[]> fetch(StoreConnection connection, String key) throws IOException {
        byte[] noValue = {VALUE_END + 1};
        return compareAndSet(connection, key, noValue, noValue);
    }

    private static Optional<byte[]> compareAndSet(
            StoreConnection connection, String key, byte[] expected, byte[] desired) throws IOException {
        connection.send(new StoreMessage()
                .code(StoreProtocol.COMPARE_SET)
                .text(PREFIX + key)
                .blob(expected)
                .blob(desired));
        byte[] reply = connection.blob(StoreProtocol.MOST_BYTES);
        return reply.length == 0 || reply[reply.length - 1] != VALUE_END
                ? Optional.empty()
                : Optional.of(Arrays.copyOf(reply, reply.length - 1));
    }

    private static byte[] wrap(byte[] value) {
        if (value.length > StoreProtocol.MOST_BYTES / 2) {
            throw new IllegalArgumentException("a value of " + value.length + " bytes is more than the "
                    + StoreProtocol.MOST_BYTES / 2 + " that the rendezvous takes; send it through a communicator");
        }
        byte[] wrapped = Arrays.copyOf(value, value.length + 1);
        wrapped[value.length] = VALUE_END;
        return wrapped;
    }

    @Override
    public void discard(String path) {
        tellRankZero(StoreProtocol.DISCARD, path + "/");
    }

    @Override
    public boolean remove(String path, List<String> keys) {
        if (client.role() != Role.AGENT_CLIENT) {
            discard(path);
            return true;
        }
        for (int from = 0; from < keys.size(); from += DELETIONS_AT_ONCE) {
            delete(keys.subList(from, Math.min(keys.size(), from + DELETIONS_AT_ONCE)));
        }
        return true;
    }

    private void delete(List<String> keys) {
        StoreMessage deletions = new StoreMessage();
        keys.forEach(key -> deletions.code(StoreProtocol.DELETE).text(PREFIX + key));
        var _ = request(connection -> {
            connection.send(deletions);
            for (int i = 0; i < keys.size(); i++) {
                var _ = connection.int64();
            }
            return true;
        });
    }

    @Override
    public void hold(String key) {
        tellRankZero(StoreProtocol.HOLD, key);
    }

    @Override
    public boolean isAbandoned(String key) {
        return client.role() != Role.AGENT_CLIENT && request(connection -> exists(connection, key));
    }

    /** torchrun's store has no such requests; but it lasts only as long as the job, which ends when a rank dies. */
    private void tellRankZero(byte opcode, String key) {
        if (client.role() != Role.AGENT_CLIENT) {
            client.tell(deadline.get(), new StoreMessage().code(opcode).text(PREFIX + key));
        }
    }

    private <T> T request(Request<T> request) {
        return client.request(deadline.get(), request);
    }

    @Override
    public void close() {
        client.close();
    }
}
