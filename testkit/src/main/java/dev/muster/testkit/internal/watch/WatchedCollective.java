package dev.muster.testkit.internal.watch;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.collective.Operation;
import dev.muster.testkit.internal.SurroundingCollective;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Enters a member's calls in the ledger, and keeps each from returning while it lacks a peer.
 *
 * <p>The contract lets a send wait for its receive, and any collective for all members. Making them do so is what lets
 * the tally prove that a call is stuck. It also shows the deadlocks that only a backend's buffering hides.
 */
final class WatchedCollective extends SurroundingCollective {
    private static final long POLL_NANOS = 200_000;

    private final Ledger ledger;
    private final Membership group;
    private final Tally tally;
    private final int self;
    private final boolean detectsDeaths;

    WatchedCollective(Collective backend, Ledger ledger, Membership group, boolean detectsDeaths) {
        super(backend);
        this.ledger = ledger;
        this.group = group;
        this.detectsDeaths = detectsDeaths;
        tally = ledger.latest(group);
        self = group.members().indexOf(group.owner().worldRank());
    }

    @Override
    protected void surround(Call call, Batch batch, Runnable operation) {
        boolean exchange = call.operation() == Operation.EXCHANGE;
        Supplier<List<Integer>> lacking = exchange ? tally.enterExchange(self, batch) : tally.enterCollective(self);
        String place = (exchange ? describe(batch) : call.operation()) + " on group '" + group.name() + "'";
        var _ = ledger.during(new Wait(group.owner().worldRank(), place, () -> awaited(lacking.get())), () -> {
            operation.run();
            hold(call, lacking);
            return true;
        });
    }

    private static String describe(Batch batch) {
        if (batch.size() != 1) {
            return "a batch of " + batch.size() + " transfers";
        }
        return batch.get(0).isSend() ? "a send" : "a receive";
    }

    private List<Integer> awaited(List<Integer> lacking) {
        boolean aboutToThrow = detectsDeaths ? tally.isBrokenFor(lacking) : tally.hasFailed(self);
        return aboutToThrow ? List.of() : lacking;
    }

    /** The backend has completed the call, so a deadline or a peer's departure ends the hold without failing it. */
    private void hold(Call call, Supplier<List<Integer>> lacking) {
        List<Integer> peers = lacking.get();
        while (!peers.isEmpty() && !tally.isBrokenFor(peers) && call.remainingNanos() > 0) {
            call.checkAborted();
            LockSupport.parkNanos(POLL_NANOS);
            peers = lacking.get();
        }
    }

    @Override
    public void abort(CommunicationException cause) {
        tally.fail(self);
        super.abort(cause);
    }

    @Override
    public void close() {
        tally.close(self);
        super.close();
    }
}
