package dev.muster.testkit.internal.fault;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.testkit.internal.SurroundingCollective;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Delays, stalls or kills a member before its calls. */
public final class FaultyCollective extends SurroundingCollective {
    private static final long SLICE_NANOS = 5_000_000;

    private final Fate fate;
    private final LongSupplier pauses;
    private final Map<Mishap.Place, Mishap> mishaps;

    /** A backend is aborted once at most, and never after it has closed; but both a death and Muster abort it. */
    private boolean over;

    private FaultyCollective(Collective backend, Fate fate, LongSupplier pauses, Map<Mishap.Place, Mishap> mishaps) {
        super(backend);
        this.fate = fate;
        this.pauses = pauses;
        this.mishaps = mishaps;
    }

    public static Collective around(
            Collective backend, Membership group, Delays delays, Map<Mishap.Place, Mishap> mishaps) {
        Fate fate = Fate.of(group.owner());
        LongSupplier pauses = delays.series(group.owner().worldRank(), "group " + group.name());
        Collective faulty = new FaultyCollective(backend, fate, pauses, mishaps);
        fate.add(faulty);
        return faulty;
    }

    @Override
    protected void surround(Call call, Batch batch, Runnable operation) {
        hold(call, pauses.getAsLong());
        switch (mishaps.get(fate.nextCall())) {
            case null -> {}
            case Mishap.Stall stall -> hold(call, TimeUnit.NANOSECONDS.convert(stall.length()));
            case Mishap.Death death -> fate.kill(death);
        }
        fate.checkAlive();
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
        if (!over) {
            over = true;
            super.abort(cause);
        }
    }

    @Override
    public synchronized void close() {
        over = true;
        fate.remove(this);
        super.close();
    }
}
