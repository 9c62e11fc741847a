package dev.muster.internal.rendezvous.store;

import dev.muster.internal.rendezvous.store.Dialer.Role;
import dev.muster.rendezvous.Rendezvous;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A rank's one connection to a TCPStore, which its threads take in turns.
 *
 * <p>Until the rank has written something, one store is as good as the next, and a lost connection is made anew. That
 * is how a rank which joins again finds the successor of a rank 0 that was still on its way out.
 */
final class StoreRendezvous implements Rendezvous {
    /** PyTorch's keys start with a slash, and the store may hold PyTorch's own. */
    private static final String PREFIX = "/muster/";

    /** How often a thread that waits for a key looks whether another needs the connection. */
    private static final long TURN_NANOS = 10_000_000;

    /** Closing must not wait long for a store that has stopped. */
    private static final Duration FAREWELL = Duration.ofSeconds(5);

    private final Dialer dialer;
    private final ReentrantLock turn = new ReentrantLock(true);
    private Connection connection;
    private boolean wrote;
    private @Nullable IOException end;

    @FunctionalInterface
    private interface Request<T> {
        T make() throws IOException;
    }

    StoreRendezvous(Dialer dialer) {
        this.dialer = dialer;
        connection = dialer.dial();
    }

    @Override
    public void put(String key, byte[] value) {
        Frame set = new Frame().code(Protocol.SET).text(PREFIX + key).blob(wrap(value));
        var _ = inTurn(() -> {
            connection.send(set);
            // It has no reply. The first is confirmed; later ones are not, so that leaving never waits for the store.
            wrote = wrote || exists(key);
            return wrote;
        });
    }

    @Override
    public byte[] putIfAbsent(String key, byte[] value) {
        Frame offer = new Frame()
                .code(Protocol.COMPARE_SET)
                .text(PREFIX + key)
                .blob(new byte[0])
                .blob(wrap(value));
        return inTurn(() -> {
            connection.send(offer);
            byte[] winner = readValue().orElse(value);
            wrote = true;
            return winner;
        });
    }

    @Override
    public Optional<byte[]> get(String key, Duration patience) {
        long start = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(patience);
        Optional<byte[]> value = inTurn(() -> exists(key) ? fetch(key) : Optional.empty());
        while (value.isEmpty() && left(start, nanos) > 0) {
            value = inTurn(() -> await(key, start, nanos) ? fetch(key) : Optional.empty());
        }
        return value;
    }

    private static long left(long start, long nanos) {
        return Thread.currentThread().isInterrupted() ? 0 : nanos - (System.nanoTime() - start);
    }

    private boolean exists(String key) throws IOException {
        connection.send(new Frame().code(Protocol.CHECK).int64(1).text(PREFIX + key));
        return connection.code() == Protocol.YES;
    }

    private boolean await(String key, long start, long nanos) throws IOException {
        connection.send(new Frame().code(Protocol.WAIT).int64(1).text(PREFIX + key));
        do {
            if (connection.awaitReply(Math.clamp(left(start, nanos), 1, TURN_NANOS))) {
                return connection.code() == Protocol.YES;
            }
        } while (left(start, nanos) > 0 && !turn.hasQueuedThreads());
        connection.send(new Frame().code(Protocol.CANCEL_WAIT));
        return connection.code() == Protocol.YES && connection.code() == Protocol.CANCELLED;
    }

    private Optional<byte[]> fetch(String key) throws IOException {
        connection.send(new Frame().code(Protocol.GET).text(PREFIX + key));
        return readValue();
    }

    /** The store cannot tell an empty value from none, so each gets one byte more. */
    private static byte[] wrap(byte[] value) {
        if (value.length > Protocol.MOST_BYTES / 2) {
            throw new IllegalArgumentException("a value of " + value.length + " bytes is more than the "
                    + Protocol.MOST_BYTES / 2 + " that the rendezvous takes; send it through a communicator");
        }
        return Arrays.copyOf(value, value.length + 1);
    }

    private Optional<byte[]> readValue() throws IOException {
        byte[] wrapped = connection.blob(Protocol.MOST_BYTES);
        return wrapped.length == 0 ? Optional.empty() : Optional.of(Arrays.copyOf(wrapped, wrapped.length - 1));
    }

    @Override
    public void discard(String path) {
        tellRankZero(Protocol.DISCARD, path + "/");
    }

    @Override
    public void hold(String key) {
        tellRankZero(Protocol.HOLD, key);
    }

    @Override
    public boolean isAbandoned(String key) {
        return dialer.role() != Role.AGENT_CLIENT && inTurn(() -> exists(key));
    }

    /** torchrun's store has no such requests; but it lasts only as long as the job, which ends when a rank dies. */
    private void tellRankZero(byte opcode, String key) {
        if (dialer.role() != Role.AGENT_CLIENT) {
            var _ = inTurn(() -> {
                connection.send(new Frame().code(opcode).text(PREFIX + key));
                return true;
            });
        }
    }

    private <T> T inTurn(Request<T> request) {
        turn.lock();
        try {
            for (boolean first = true; end == null; first = false) {
                try {
                    return request.make();
                } catch (IOException e) {
                    disconnect(e);
                    if (first && !wrote && !(e instanceof InterruptedIOException)) {
                        connection = dialer.dial();
                        end = null;
                    }
                }
            }
            throw dialer.lost(end);
        } finally {
            turn.unlock();
        }
    }

    private void disconnect(IOException why) {
        end = why;
        try {
            connection.close();
        } catch (IOException e) {
            why.addSuppressed(e);
        }
    }

    @Override
    public void close() {
        turn.lock();
        try {
            if (end == null && dialer.role() == Role.HOST) {
                connection.limit(FAREWELL);
                connection.send(new Frame().code(Protocol.RETIRE));
                var _ = connection.code();
            }
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "The store did not answer its host's leaving", e);
        } finally {
            disconnect(new IOException("the rank is closed"));
            turn.unlock();
        }
    }
}
