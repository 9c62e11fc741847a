package dev.muster.testkit.internal.fault;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.testkit.internal.InterceptingCollective;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Delays, stalls or kills a member before its calls. */
public final class FaultyCollective extends InterceptingCollective {
    private static final long SLICE_NANOS = 5_000_000;

    private final RankFaultState faultState;
    private final LongSupplier pauses;
    private final Map<InjectedFault.CallId, InjectedFault> faults;

    /** A backend is aborted once at most, and never after it has closed; but both a death and Muster abort it. */
    private boolean ended;

    private FaultyCollective(
            Collective backend,
            RankFaultState faultState,
            LongSupplier pauses,
            Map<InjectedFault.CallId, InjectedFault> faults) {
        super(backend);
        this.faultState = faultState;
        this.pauses = pauses;
        this.faults = faults;
    }

    public static Collective around(
            Collective backend, Membership group, Delays delays, Map<InjectedFault.CallId, InjectedFault> faults) {
        RankFaultState faultState = RankFaultState.of(group.owner());
        LongSupplier pauses = delays.series(group.owner().worldRank(), "group " + group.name());
        Collective faulty = new FaultyCollective(backend, faultState, pauses, faults);
        faultState.add(faulty);
        return faulty;
    }

    @Override
    protected void intercept(Call call, Batch batch, Runnable operation) {
        hold(call, pauses.getAsLong());
        switch (faults.get(faultState.nextCall())) {
            case null -> {}
            case InjectedFault.Stall stall -> hold(call, TimeUnit.NANOSECONDS.convert(stall.length()));
            case InjectedFault.Death death -> faultState.kill(death);
        }
        faultState.checkAlive();
        operation.run();
    }

    /** Ends early if the group has failed. The call then goes ahead, so that the backend decides what comes of it. */
    private void hold(Call call, long nanos) {
        long start = System.nanoTime();
        for (long left = nanos; left > 0 && !hasFailed(); left = nanos - (System.nanoTime() - start)) {
            call.checkAborted();
            LockSupport.parkNanos(Math.min(left, SLICE_NANOS));
        }
    }

    private boolean hasFailed() {
        try {
            check();
            return false;
        } catch (CommunicationException _) {
            return true;
        }
    }

    @Override
    public synchronized void abort(CommunicationException cause) {
        if (!ended) {
            ended = true;
            super.abort(cause);
        }
    }

    @Override
    public synchronized void close() {
        ended = true;
        faultState.remove(this);
        super.close();
    }
}
