package dev.muster.testkit;

import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.Interceptor;
import dev.muster.memory.Device;
import dev.muster.provider.RankContext;
import dev.muster.testkit.internal.fault.DelayedDevice;
import dev.muster.testkit.internal.fault.Delays;
import dev.muster.testkit.internal.fault.FaultyCollective;
import dev.muster.testkit.internal.fault.InjectedFault;
import dev.muster.testkit.internal.fault.RankFaultState;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Faults to inject around whichever backends the ranks use, be they threads or processes. Immutable, and the same for
 * all ranks:
 *
 * {@snippet :
 * JoinOptions options = JoinOptions.builder()
 *         .provider(Faults.none().delay(42, Duration.ofMillis(2)).kill(1, 3))
 *         .build();
 * }
 *
 * <p>A rank's calls are counted from 1 at each join, across its groups, as they reach a backend. An enqueued call on
 * host memory gets there when its stream does, and a message of more than 248 bytes is two calls.
 */
public final class Faults implements Interceptor {
    private final Delays delays;
    private final Map<InjectedFault.CallId, InjectedFault> faults;

    private Faults(Delays delays, Map<InjectedFault.CallId, InjectedFault> faults) {
        this.delays = delays;
        this.faults = Map.copyOf(faults);
    }

    /** Returns no faults, to add to. */
    public static Faults none() {
        return new Faults(new Delays(0, Duration.ZERO), Map.of());
    }

    /**
     * Returns these faults with a pause before about half of all calls, and of all work on streams. A seed gives each
     * rank's groups and streams the same pauses in every run.
     */
    public Faults delay(long seed, Duration longest) {
        return new Faults(new Delays(seed, checkPositive(longest)), faults);
    }

    /**
     * Returns these faults with a rank's death at one of its calls. Its peers are told as of a dead process, if their
     * backend detects deaths. On the rank itself that call throws {@link Killed}, and so does any later use of a group
     * that has not failed yet.
     */
    public Faults kill(int rank, long call) {
        return with(new InjectedFault.CallId(rank, call), new InjectedFault.Death(() -> new Killed(rank, call)));
    }

    /**
     * Returns these faults with a rank held back before one of its calls. The stall ends early once the group is known
     * to have failed, as it has when the peers have timed out.
     */
    public Faults stall(int rank, long call, Duration length) {
        return with(new InjectedFault.CallId(rank, call), new InjectedFault.Stall(checkPositive(length)));
    }

    private Faults with(InjectedFault.CallId place, InjectedFault fault) {
        Map<InjectedFault.CallId, InjectedFault> more = new HashMap<>(faults);
        if (more.put(place, fault) != null) {
            throw new IllegalArgumentException(
                    "rank " + place.rank() + " already has a fault at call " + place.call() + "; choose another call");
        }
        return new Faults(delays, more);
    }

    private static Duration checkPositive(Duration length) {
        if (!length.isPositive()) {
            throw new IllegalArgumentException("a pause must be positive, but is " + length);
        }
        return length;
    }

    @Override
    public String name() {
        return "faults";
    }

    @Override
    public <T> T form(Membership group, Supplier<T> formation) {
        int size = group.owner().worldSize();
        for (InjectedFault.CallId place : faults.keySet()) {
            if (place.rank() >= size) {
                throw new IllegalArgumentException(
                        "a fault is set for rank " + place.rank() + ", but the world's ranks are 0 to " + (size - 1));
            }
        }
        RankFaultState faultState = RankFaultState.of(group.owner());
        faultState.claim(this);
        faultState.checkAlive();
        return formation.get();
    }

    @Override
    public Collective wrap(Membership group, Capabilities capabilities, Collective backend) {
        return FaultyCollective.around(backend, group, delays, faults);
    }

    @Override
    public Device wrap(RankContext rank, Device device) {
        return delays.longest().isZero() ? device : new DelayedDevice(device, rank.worldRank(), delays);
    }

    /**
     * Unwinds a killed rank. It is an error so that the engine's own recovery, which a dead process would not run,
     * lets it pass. {@link RankTest} catches it.
     */
    public static final class Killed extends Error {
        private static final long serialVersionUID = 1;

        private Killed(int rank, long call) {
            super("rank " + rank + " was killed at its call " + call);
        }
    }
}
