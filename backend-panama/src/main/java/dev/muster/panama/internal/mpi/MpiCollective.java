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
    /** A member that never has to wait, such as one that only sends, looks for notices this often. */
    private static final long NOTICE_NANOS = 1_000_000;

    private final Session session;
    private final int ownRank;
    private final Duration timeout;
    private final Links links;

    private final List<Flow> flows = new ArrayList<>();
    private final Waiter waiter = new Waiter();
    private long noticesRead = System.nanoTime();
    private volatile @Nullable CommunicationException failure;

    private MpiCollective(Session session, GroupContext group, List<Address> addresses) {
        this.session = session;
        ownRank = group.members().get(group.rank());
        timeout = group.timeout();
        links = new Links(session, group, addresses);

        session.ending().retain(group.owner());
    }

    static MpiCollective open(Session session, GroupContext group, List<Address> addresses) {
        MpiCollective collective = new MpiCollective(session, group, addresses);
        try {
            collective.greet(group.timeLeft());
            return collective;
        } catch (RuntimeException | Error e) {
            collective.close();
            throw e;
        }
    }

    /** MPI connects two processes at their first message, and some transports block then. No call should pay for it. */
    private void greet(Duration timeLeft) {
        long start = System.nanoTime();
        links.announceOpening();
        while (true) {
            boolean late = System.nanoTime() - start >= TimeUnit.NANOSECONDS.convert(timeLeft);
            links.readNotices();
            List<Integer> silent = links.ranks(link -> link.notice == null);
            if (silent.isEmpty()) {
                return;
            }
            if (Thread.currentThread().isInterrupted()) {
                throw Waiter.interrupted(ownRank, "MPI to connect");
            }
            if (late) {
                throw timedOut(silent, "for MPI to connect");
            }
            waiter.pause();
        }
    }

    @Override
    public void exchange(Call call, Batch batch) {
        try {
            for (int i = 0; i < batch.size(); i++) {
                Transfer transfer = batch.get(i);
                Link link = links.to(transfer.peer());
                Flow flow = transfer.isSend() ? link.outbound : link.inbound;
                if (flow.add(transfer)) {
                    flows.add(flow);
                }
            }
            complete(call);
        } finally {
            flows.forEach(Flow::forget);
            flows.clear();
        }
    }

    private void complete(Call call) {
        waiter.reset();
        watch(call, false);
        while (true) {
            boolean moved = false;
            boolean done = true;
            for (int i = 0; i < flows.size(); i++) {
                moved |= flows.get(i).advance();
                done &= flows.get(i).isDone();
            }
            if (done) {
                return;
            }
            if (moved) {
                waiter.reset();
            }
            watch(call, !moved && waiter.pause());
            links.poll();
        }
    }

    /** Throws if there is a reason to give up. Not only a wait needs this: a long transfer also has to end in time. */
    private void watch(Call call, boolean stalled) {
        long now = System.nanoTime();
        if (!stalled && now - noticesRead < NOTICE_NANOS) {
            return;
        }
        noticesRead = now;
        call.checkAborted();
        links.readNotices();
        links.checkServed();
        if (stalled) {
            links.checkHealthy();
        }
        if (call.remainingNanos() <= 0) {
            throw timedOut(links.ranks(link -> !link.isDone()), "in " + call.operation());
        }
    }

    private CommunicationException timedOut(List<Integer> ranks, String activity) {
        session.ending().suspect();
        String named =
                ranks.stream().map(String::valueOf).collect(joining(", ", ranks.size() == 1 ? "rank " : "ranks ", ""));
        return new CommunicationException(
                Reason.TIMEOUT,
                ranks,
                named + " kept rank " + ownRank + " waiting " + activity + " past its deadline of "
                        + Waiter.seconds(timeout));
    }

    @Override
    public void check() {
        links.readNotices();
        links.checkHealthy();
    }

    @Override
    public void abort(CommunicationException cause) {
        failure = cause;
        if (cause.reason() == Reason.TIMEOUT || cause.reason() == Reason.BACKEND) {
            session.ending().suspect();
        }
        links.announceFailure(cause);
    }

    @Override
    public void close() {
        session.ending().release();
        if (!session.transport().isRetired()) {
            CommunicationException cause = failure;
            links.close(
                    cause != null
                            ? cause
                            : new CommunicationException(
                                    Reason.PEER_CLOSED, List.of(ownRank), "rank " + ownRank + " has closed the group"));
        }
    }
}
