package dev.muster.testkit.internal.deadlock;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.collective.Operation;
import dev.muster.testkit.internal.InterceptingCollective;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Enters a member's calls in the registry, and keeps each from returning while it lacks a peer.
 *
 * <p>The contract lets a send wait for its receive, and any collective for all members. Making them do so is what lets
 * the progress prove that a call is stuck. It also shows the deadlocks that only a backend's buffering hides.
 */
final class MonitoredCollective extends InterceptingCollective {
    private static final long POLL_NANOS = 200_000;

    private final WaitRegistry registry;
    private final Membership group;
    private final GroupProgress progress;
    private final int self;
    private final boolean detectsDeaths;

    MonitoredCollective(Collective backend, WaitRegistry registry, Membership group, boolean detectsDeaths) {
        super(backend);
        this.registry = registry;
        this.group = group;
        this.detectsDeaths = detectsDeaths;
        progress = registry.latest(group);
        self = group.members().indexOf(group.owner().worldRank());
    }

    @Override
    protected void intercept(Call call, Batch batch, Runnable operation) {
        boolean exchange = call.operation() == Operation.EXCHANGE;
        Supplier<List<Integer>> missing =
                exchange ? progress.enterExchange(self, batch) : progress.enterCollective(self);
        String place = (exchange ? describe(batch) : call.operation()) + " on group '" + group.name() + "'";
        var _ = registry.during(new PendingWait(group.owner().worldRank(), place, () -> awaited(missing.get())), () -> {
            operation.run();
            hold(call, missing);
            return true;
        });
    }

    private static String describe(Batch batch) {
        if (batch.size() != 1) {
            return "a batch of " + batch.size() + " transfers";
        }
        return batch.get(0).isSend() ? "a send" : "a receive";
    }

    private List<Integer> awaited(List<Integer> missing) {
        boolean aboutToThrow = detectsDeaths ? progress.isBrokenFor(missing) : progress.hasFailed(self);
        return aboutToThrow ? List.of() : missing;
    }

    /** The backend has completed the call, so a deadline or a peer's departure ends the hold without failing it. */
    private void hold(Call call, Supplier<List<Integer>> missing) {
        List<Integer> peers = missing.get();
        while (!peers.isEmpty() && !progress.isBrokenFor(peers) && call.remainingNanos() > 0) {
            call.checkAborted();
            LockSupport.parkNanos(POLL_NANOS);
            peers = missing.get();
        }
    }

    @Override
    public void abort(CommunicationException cause) {
        progress.fail(self);
        super.abort(cause);
    }

    @Override
    public void close() {
        progress.close(self);
        super.close();
    }
}
