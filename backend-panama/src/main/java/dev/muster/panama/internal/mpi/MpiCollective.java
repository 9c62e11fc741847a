package dev.muster.panama.internal.mpi;

import static java.util.stream.Collectors.joining;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One member's end of a group over MPI. */
final class MpiCollective implements Collective {
    /** A member that never has to wait, such as one that only sends, looks for control messages this often. */
    private static final long CONTROL_NANOS = 1_000_000;

    private final MpiSession session;
    private final int ownRank;
    private final Duration timeout;
    private final PeerChannels channels;
    private final List<ChunkStream> streams = new ArrayList<>();
    private final PollBackoff backoff = new PollBackoff();
    private long controlMessagesRead = System.nanoTime();
    private volatile @Nullable CommunicationException failure;

    private MpiCollective(MpiSession session, GroupContext group, List<MemberAddress> addresses) {
        this.session = session;
        ownRank = group.members().get(group.rank());
        timeout = group.timeout();
        channels = new PeerChannels(session, group, addresses);
        session.shutdown().retain(group.owner());
    }

    static MpiCollective open(MpiSession session, GroupContext group, List<MemberAddress> addresses) {
        MpiCollective collective = new MpiCollective(session, group, addresses);
        try {
            collective.connect(group.timeLeft());
            return collective;
        } catch (RuntimeException | Error e) {
            collective.close();
            throw e;
        }
    }

    /** MPI connects two processes at their first message, and some transports block then. No call should pay for it. */
    private void connect(Duration timeLeft) {
        long start = System.nanoTime();
        channels.announceOpening();
        while (true) {
            boolean late = System.nanoTime() - start >= TimeUnit.NANOSECONDS.convert(timeLeft);
            channels.readControlMessages();
            List<Integer> silent = channels.ranks(channel -> channel.status == null);
            if (silent.isEmpty()) {
                return;
            }
            if (Thread.currentThread().isInterrupted()) {
                throw PollBackoff.interrupted(ownRank, "MPI to connect");
            }
            if (late) {
                throw timedOut(silent, "for MPI to connect");
            }
            backoff.pause();
        }
    }

    @Override
    public void start(Call call, Batch batch) {
        for (int i = 0; i < batch.size(); i++) {
            Transfer transfer = batch.get(i);
            PeerChannel channel = channels.to(transfer.peer());
            ChunkStream stream = transfer.isSend() ? channel.outbound : channel.inbound;
            if (stream.add(transfer)) {
                streams.add(stream);
            }
        }
        // Looking first keeps a member that only sends from filling MPI's queues for a peer that has left.
        watch(call, false);
        for (int i = 0; i < streams.size(); i++) {
            streams.get(i).advance();
        }
    }

    @Override
    public void exchange(Call call, Batch batch) {
        try {
            if (streams.isEmpty()) {
                start(call, batch);
            }
            complete(call);
        } finally {
            forgetBatch();
        }
    }

    private void forgetBatch() {
        for (int i = 0; i < streams.size(); i++) {
            streams.get(i).forget();
        }
        streams.clear();
    }

    private void complete(Call call) {
        backoff.reset();
        while (!streams.isEmpty()) {
            channels.poll();
            boolean moved = false;
            boolean done = true;
            for (int i = 0; i < streams.size(); i++) {
                moved |= streams.get(i).advance();
                done &= streams.get(i).isDone();
            }
            if (done) {
                return;
            }
            if (moved) {
                backoff.reset();
            }
            watch(call, !moved && backoff.pause());
        }
    }

    /** Throws if there is a reason to give up. Not only a wait needs this: a long transfer also has to end in time. */
    private void watch(Call call, boolean stalled) {
        long now = System.nanoTime();
        if (!stalled && now - controlMessagesRead < CONTROL_NANOS) {
            return;
        }
        controlMessagesRead = now;
        call.checkAborted();
        channels.readControlMessages();
        channels.checkPeersPresent();
        if (stalled) {
            channels.checkHealthy();
        }
        if (call.remainingNanos() <= 0) {
            throw timedOut(channels.ranks(channel -> !channel.isDone()), "in " + call.operation());
        }
    }

    private CommunicationException timedOut(List<Integer> ranks, String activity) {
        session.shutdown().notePeerMayHang();
        String named =
                ranks.stream().map(String::valueOf).collect(joining(", ", ranks.size() == 1 ? "rank " : "ranks ", ""));
        return new CommunicationException(
                Reason.TIMEOUT,
                ranks,
                named + " kept rank " + ownRank + " waiting " + activity + " past its deadline of "
                        + PollBackoff.seconds(timeout));
    }

    @Override
    public void check() {
        channels.readControlMessages();
        channels.checkHealthy();
    }

    @Override
    public void abort(CommunicationException cause) {
        failure = cause;
        if (cause.reason() == Reason.TIMEOUT || cause.reason() == Reason.BACKEND) {
            session.shutdown().notePeerMayHang();
        }
        channels.announceFailure(cause);
    }

    @Override
    public void close() {
        // A call that failed may have started a batch and never exchanged it.
        forgetBatch();
        session.shutdown().release();
        if (!session.transport().isDisabled()) {
            CommunicationException cause = failure;
            channels.close(
                    cause != null
                            ? cause
                            : new CommunicationException(
                                    Reason.PEER_CLOSED, List.of(ownRank), "rank " + ownRank + " has closed the group"));
        }
    }
}
