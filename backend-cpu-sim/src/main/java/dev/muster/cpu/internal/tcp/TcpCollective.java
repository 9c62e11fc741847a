package dev.muster.cpu.internal.tcp;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.collective.Operation;
import dev.muster.internal.backend.CallSignature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One member's end of a group over TCP. The calling thread moves all the data. When none moves it polls for a moment, and
 * then sleeps in a selector.
 *
 * <p>The first batch of a collective call also announces the call's signature, so that no member finishes a call that
 * another has not made. In a group of up to 16 each member tells every other, in front of the data, which adds no round
 * trip. A larger group spreads the news in rounds, as a dissemination barrier does, and only the last round travels with
 * the data.
 */
final class TcpCollective implements Collective {
    /** Each round of announcements multiplies by this the number of members that one has heard of. */
    private static final int RADIX = 16;

    /** Marks the message that says that all blocks of an uneven all-to-all had the counts that its sender expected. */
    private static final long CONFIRMATION = 1;

    private static final int STAGE_BYTES_OF_A_GROUP = 2 << 20;
    private static final int SMALLEST_STAGE_BYTES = 4 << 10;
    private static final int LARGEST_STAGE_BYTES = 128 << 10;

    /** Falling asleep and waking take tens of microseconds, and a reply within a data centre comes sooner than this. */
    private static final long POLL_NANOS = 300_000;

    /** How often a transfer that never has to wait looks at its deadline. */
    private static final long CHECK_NANOS = 10_000_000;

    /**
     * A peer may fail just after doing its part, while the rest of a call is on its way. Its failure therefore ends a
     * wait for others only after this long a silence.
     */
    private static final long SILENCE_NANOS = 500_000_000;

    private final int self;
    private final int size;
    private final int worldRank;
    private final Duration timeout;
    private final Selector selector;
    private final Arena arena;
    private final List<PeerConnection> peers = new ArrayList<>();

    /** The peers that the present batch has messages for or expects some from. */
    private final List<PeerConnection> busy = new ArrayList<>();

    /** Those of them whose announcement it expects. */
    private final List<PeerConnection> announcers = new ArrayList<>();

    private long lastAnnounced = -1;
    private boolean started;
    private volatile @Nullable CommunicationException failure;

    @SuppressWarnings("MustBeClosedChecker") // Closed with the collective.
    TcpCollective(GroupContext group, List<SocketChannel> channels) throws IOException {
        self = group.rank();
        size = group.size();
        worldRank = group.members().get(self);
        timeout = group.timeout();
        selector = Selector.open();
        arena = Arena.ofShared();
        long stageBytes = Math.clamp(STAGE_BYTES_OF_A_GROUP / size, SMALLEST_STAGE_BYTES, LARGEST_STAGE_BYTES);
        ByteBufferViews views = new ByteBufferViews();
        try {
            for (int peer : group.members()) {
                if (peer != worldRank) {
                    int first = peers.size() * PeerConnection.SOCKETS;
                    List<SocketChannel> sockets = channels.subList(first, first + PeerConnection.SOCKETS);
                    peers.add(new PeerConnection(
                            peer, sockets, arena.allocate(2 * stageBytes), views, selector, timeout));
                }
            }
        } catch (IOException | RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    @Override
    public void start(Call call, Batch batch) {
        if (call.operation() != Operation.EXCHANGE && call.sequence() != lastAnnounced) {
            lastAnnounced = call.sequence();
            announce(call);
        }
        for (int i = 0; i < batch.size(); i++) {
            Batch.Transfer transfer = batch.get(i);
            PeerConnection peer = involve(transfer.peer());
            if (transfer.isSend() && call.operation() == Operation.EXCHANGE && peer.writer.isDone()) {
                // The kernel would take a small message for a peer that has left.
                peer.control.poll();
            }
            (transfer.isSend() ? peer.writer.queue : peer.reader.queue).add(transfer);
        }
        for (int i = 0; i < busy.size(); i++) {
            busy.get(i).send();
        }
        started = true;
    }

    @Override
    public void exchange(Call call, Batch batch) {
        if (!started) {
            start(call, batch);
        }
        started = false;
        complete(call);
    }

    /** Completes all rounds of announcements but the last, which it only queues. */
    private void announce(Call call) {
        long header = CallSignature.headerOf(call, size);
        long count = CallSignature.countOf(call, size);
        for (int stride = 1; stride < size; stride *= RADIX) {
            complete(call);
            for (int distance = stride; distance < Math.min(size, stride * RADIX); distance += stride) {
                involve((self + distance) % size).writer.queue.add(header, count);
                PeerConnection announcer = involve((self + size - distance) % size);
                announcer.reader.queue.add(header, count);
                announcers.add(announcer);
            }
        }
    }

    /** Only its receiver can tell that an uneven block has the wrong count, so the others wait for its word. */
    @Override
    public void allToAll(Call call) {
        call.composeOn(this);
        if (call.isUneven()) {
            long header = CallSignature.headerOf(call, size) | CONFIRMATION;
            for (int distance = 1; distance < size; distance++) {
                PeerConnection peer = involve((self + distance) % size);
                peer.writer.queue.add(header, 0);
                peer.reader.queue.add(header, 0);
            }
            complete(call);
        }
    }

    /** Returns the connection to a member, for the caller to queue a message on. */
    private PeerConnection involve(int member) {
        PeerConnection peer = peers.get(member < self ? member : member - 1);
        if (!peer.isAwaited()) {
            busy.add(peer);
        }
        return peer;
    }

    /** Moves the queued messages. */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only lets a peer on this core run sooner.
    private void complete(Call call) {
        long lastProgress = 0;
        long lastCheck = 0;
        for (boolean first = true; !busy.isEmpty(); first = false) {
            boolean moved = false;
            boolean done = true;
            for (int i = 0; i < busy.size(); i++) {
                PeerConnection peer = busy.get(i);
                moved |= peer.send();
                moved |= peer.receive();
                done &= !peer.isAwaited();
            }
            if (done) {
                break;
            }
            long now = System.nanoTime();
            lastProgress = moved || first ? now : lastProgress;
            lastCheck = first ? now : lastCheck;
            long idle = now - lastProgress;
            if (idle >= POLL_NANOS || now - lastCheck >= CHECK_NANOS) {
                lastCheck = now;
                checkProgress(call, idle >= SILENCE_NANOS);
                select(idle >= POLL_NANOS ? Math.clamp(call.remainingNanos(), 1, SILENCE_NANOS) : 0);
            } else if (!moved) {
                Thread.yield();
            }
        }
        busy.clear();
        announcers.clear();
    }

    /** Throws if there is a reason to give up on the present batch. */
    private void checkProgress(Call call, boolean silent) {
        throwIfPresent(failure);
        call.checkAborted();
        boolean late = call.remainingNanos() <= 0;
        for (int i = 0; i < busy.size(); i++) {
            if (busy.get(i).reader.unexpected() != null) {
                throwIfPresent(
                        MismatchReport.find(worldRank, busy, announcers, CallSignature.of(call, size), silent || late));
            }
        }
        for (int i = 0; i < busy.size(); i++) {
            throwIfPresent(busy.get(i).failure());
        }
        if (silent) {
            check();
        }
        if (late) {
            throw timedOut(call);
        }
    }

    /** Waits at most so long until data can move or a peer leaves, and takes in the news of any that has. */
    private void select(long nanos) {
        for (int i = 0; i < peers.size(); i++) {
            peers.get(i).watch();
        }
        try {
            var _ = nanos == 0
                    ? selector.selectNow(TcpCollective::readNews)
                    : selector.select(TcpCollective::readNews, Math.ceilDiv(nanos, 1_000_000));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void readNews(SelectionKey key) {
        if (key.attachment() instanceof ControlConnection control) {
            control.poll();
            if (control.departure() != null) {
                key.cancel();
            }
        }
    }

    private CommunicationException timedOut(Call call) {
        List<Integer> awaited = peers.stream()
                .filter(PeerConnection::isAwaited)
                .map(peer -> peer.worldRank)
                .toList();
        return new CommunicationException(
                Reason.TIMEOUT,
                awaited,
                "rank " + worldRank + " waited in " + call.operation() + " past its deadline of "
                        + timeout.toMillis() / 1000.0 + " s for " + (awaited.size() == 1 ? "rank " : "ranks ")
                        + awaited.stream().map(String::valueOf).collect(Collectors.joining(", ")));
    }

    private static void throwIfPresent(@Nullable CommunicationException failure) {
        if (failure != null) {
            throw failure;
        }
    }

    @Override
    public void check() {
        for (PeerConnection peer : peers) {
            peer.control.poll();
            CommunicationException cause = peer.control.departure();
            if (cause != null && cause.reason() != Reason.PEER_CLOSED) {
                throw cause;
            }
        }
    }

    @Override
    public void abort(CommunicationException cause) {
        failure = cause;
        peers.forEach(peer -> peer.leave(cause));
        selector.wakeup();
    }

    @Override
    public void close() {
        var closed = new CommunicationException(
                Reason.PEER_CLOSED, List.of(worldRank), "rank " + worldRank + " has closed the group");
        peers.forEach(peer -> peer.leave(closed));
        Sockets.close(selector);
        peers.forEach(PeerConnection::close);
        arena.close();
    }
}
