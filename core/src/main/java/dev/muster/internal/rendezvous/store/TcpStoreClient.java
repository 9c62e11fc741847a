package dev.muster.internal.rendezvous.store;

import dev.muster.internal.rendezvous.store.StoreConnector.Role;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.System.Logger.Level;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A rank's one connection to a TCPStore, which its threads take in turns.
 *
 * <p>Until the rank has written something, one store is as good as the next, and a lost connection is made anew. That
 * is how a rank which joins again finds the successor of a rank 0 that was still on its way out.
 *
 * <p>A reply that is late does not end the connection, which would tell the peers that this rank has died. The next
 * request that needs a reply first skips those that are overdue.
 */
final class TcpStoreClient {
    /** What a request gets however near its deadline is, since a rank that gives up still tells its peers. */
    private static final Duration SHORTEST_REQUEST = Duration.ofSeconds(2);

    /** How long closing waits. It must not wait long for a store that has stopped. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

    private final StoreConnector dialer;
    private final ReentrantLock turn = new ReentrantLock(true);
    private StoreConnection connection;
    private volatile boolean wrote;
    private @Nullable SocketTimeoutException overdue;
    private @Nullable IOException end;

    /** An exchange with the store, during which no other thread uses the connection. */
    @FunctionalInterface
    interface Request<T> {
        T make(StoreConnection connection) throws IOException;
    }

    TcpStoreClient(StoreConnector dialer, Deadline deadline) {
        this.dialer = dialer;
        connection = dialer.dial(deadline);
    }

    Role role() {
        return dialer.role();
    }

    /** Returns whether the store is known to hold something of this rank's. */
    boolean hasWritten() {
        return wrote;
    }

    /** Notes, within a request, that it does. */
    void noteWritten() {
        wrote = true;
    }

    boolean isAwaitedByAnotherThread() {
        return turn.hasQueuedThreads();
    }

    /** Makes a request that has no reply, and so need not wait for a store that is behind. */
    void tell(Deadline deadline, StoreMessage frame) {
        var _ = inTurn(deadline, current -> {
            current.send(frame);
            return true;
        });
    }

    <T> T request(Deadline deadline, Request<T> request) {
        return inTurn(deadline, current -> {
            if (overdue != null && deadline.isOver()) {
                throw overdue;
            } else if (overdue != null) {
                skipOverdueReplies();
                overdue = null;
            }
            return request.make(current);
        });
    }

    /** The store answers a comparison on a missing key with the expected value, which here marks the last reply. */
    private void skipOverdueReplies() throws IOException {
        String mark = UUID.randomUUID().toString();
        connection.send(new StoreMessage()
                .code(StoreProtocol.COMPARE_SET)
                .text("/muster/never-set")
                .text(mark)
                .text(mark));
        StringBuilder last = new StringBuilder(" ".repeat(mark.length()));
        while (!mark.contentEquals(last)) {
            last.deleteCharAt(0).append((char) connection.code());
        }
    }

    private <T> T inTurn(Deadline deadline, Request<T> request) {
        takeTurn(deadline.atLeast(SHORTEST_REQUEST));
        try {
            for (boolean first = true; end == null; first = false) {
                try {
                    connection.limit(deadline.atLeast(SHORTEST_REQUEST));
                    return request.make(connection);
                } catch (IOException e) {
                    if (e instanceof SocketTimeoutException late && wrote && !connection.isMidRequest()) {
                        overdue = late;
                        throw dialer.lost(late);
                    }
                    disconnect(e);
                    if (first && !wrote && !(e instanceof InterruptedIOException)) {
                        connection = dialer.dial(deadline);
                        end = null;
                    }
                } catch (RuntimeException | Error e) {
                    // Half a request or an unread reply would be taken for part of the next.
                    disconnect(new IOException("a request was cut short by " + e, e));
                    throw e;
                }
            }
            throw dialer.lost(end);
        } finally {
            turn.unlock();
        }
    }

    /**
     * Takes the connection. The thread that has it may have a later deadline. An interrupt stays set and does not end
     * this wait.
     */
    private void takeTurn(Deadline deadline) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    if (turn.tryLock(deadline.nanosLeft(), TimeUnit.NANOSECONDS)) {
                        return;
                    }
                    throw dialer.lost(new SocketTimeoutException("no answer to another thread's request"));
                } catch (InterruptedException _) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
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

    void close() {
        turn.lock();
        try {
            if (end == null && dialer.role() == Role.HOST) {
                connection.limit(Deadline.after(CLOSE_TIMEOUT));
                if (overdue != null) {
                    skipOverdueReplies();
                }
                connection.send(new StoreMessage().code(StoreProtocol.RETIRE));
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
