package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.panama.internal.mpi.MpiStoreClient.PendingRequest;
import dev.muster.panama.internal.mpi.MpiStoreMessage.Kind;
import dev.muster.provider.RankContext;
import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One rank's connection to the {@link MpiStoreServer}. */
final class MpiRendezvous implements Rendezvous {
    /** The server answers whatever its rank is doing, so a longer silence is a fault. Closing waits this long at most. */
    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(60);

    /** What a request gets however near its deadline is, since a rank that gives up still tells its peers. */
    private static final Duration SHORTEST_SILENCE = Duration.ofSeconds(2);

    private final MpiSession session;
    private final Supplier<Duration> timeLeft;
    private final AtomicBoolean closed = new AtomicBoolean();

    /**
     * A request that has timed out. While it stays unanswered others fail at once, since giving up on a group makes
     * several more.
     */
    private final AtomicReference<@Nullable PendingRequest> overdue;

    MpiRendezvous(MpiSession session, RankContext rank) {
        this(session, rank::timeout, new AtomicReference<>());
        session.shutdown().retain(rank);
    }

    private MpiRendezvous(
            MpiSession session, Supplier<Duration> timeLeft, AtomicReference<@Nullable PendingRequest> overdue) {
        this.session = session;
        this.timeLeft = timeLeft;
        this.overdue = overdue;
    }

    @Override
    public Rendezvous within(Duration time) {
        long start = System.nanoTime();
        return new MpiRendezvous(session, () -> time.minusNanos(System.nanoTime() - start), overdue);
    }

    @Override
    public void put(String key, byte[] value) {
        var _ = request(Kind.PUT, key, value, 0);
    }

    @Override
    public byte[] putIfAbsent(String key, byte[] value) {
        return request(Kind.PUT_IF_ABSENT, key, value, 0).orElseThrow();
    }

    @Override
    public Optional<byte[]> get(String key, Duration timeout) {
        boolean interrupted = Thread.currentThread().isInterrupted();
        return request(
                Kind.GET, key, new byte[0], interrupted ? 0 : Math.max(0, TimeUnit.NANOSECONDS.convert(timeout)));
    }

    @Override
    public void discard(String path) {
        var _ = request(Kind.DISCARD, path, new byte[0], 0);
    }

    @Override
    public boolean remove(String path, List<String> keys) {
        discard(path);
        return true;
    }

    /** An interrupt ends only a wait for a value: an interrupted rank still has to tell the others that it gives up. */
    private Optional<byte[]> request(Kind kind, String key, byte[] value, long waitNanos) {
        PendingRequest earlier = overdue.get();
        if (earlier != null && earlier.poll().isEmpty()) {
            throw unanswered();
        }
        PendingRequest pending = session.store().ask(kind, key, value, waitNanos);
        long start = System.nanoTime();
        long silenceNanos = Math.clamp(
                TimeUnit.NANOSECONDS.convert(timeLeft.get().minusNanos(waitNanos)),
                SHORTEST_SILENCE.toNanos(),
                LONGEST_SILENCE.toNanos());
        PollBackoff backoff = new PollBackoff();
        while (true) {
            boolean late = System.nanoTime() - start - silenceNanos >= waitNanos;
            Optional<MpiStoreMessage> answer = pending.poll();
            if (answer.isPresent()) {
                return answer.filter(found -> found.kind() == Kind.VALUE).map(MpiStoreMessage::value);
            }
            if (waitNanos > 0 && Thread.currentThread().isInterrupted()) {
                return Optional.empty();
            }
            if (late) {
                overdue.set(pending);
                throw unanswered();
            }
            backoff.pause();
        }
    }

    private CommunicationException unanswered() {
        session.shutdown().notePeerMayHang();
        return new CommunicationException(
                Reason.TIMEOUT,
                List.of(MpiStoreServer.PROCESS),
                "the process of rank " + MpiStoreServer.PROCESS
                        + ", where the ranks meet, did not answer through MPI in time");
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            session.shutdown().release();
        }
    }
}
