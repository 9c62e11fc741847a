package dev.muster.internal.algorithm;

import dev.muster.collective.CallShape;
import dev.muster.collective.CollectiveAlgorithm;
import java.util.List;

/**
 * Picks the algorithm for a call. It looks only at the call's shape, and all members have agreed on the candidates, so
 * all pick the same. In order of preference, that is:
 *
 * <ol>
 *   <li>the first algorithm that the user has named and that applies;
 *   <li>a two-level algorithm, if the bytes that it keeps off the network outweigh its longer path;
 *   <li>the flat algorithm with the least estimated time.
 * </ol>
 */
public final class AlgorithmSelector {
    /** The latency of a step, as the bytes that a link could carry meanwhile: 26 µs at 10 Gbit/s. */
    static final long STEP_BYTES = 32 << 10;

    /** The cost of one more message in a step, likewise: a write to a socket takes about 5 µs. */
    private static final long MESSAGE_BYTES = 6 << 10;

    private final List<CollectiveAlgorithm> named;
    private final List<CollectiveAlgorithm> automatic;

    private record Candidate(CollectiveAlgorithm algorithm, CollectiveAlgorithm.Cost cost) {}

    /** Takes the algorithms that the user has named, in the user's order, and those that need no naming. */
    public AlgorithmSelector(List<CollectiveAlgorithm> named, List<CollectiveAlgorithm> automatic) {
        this.named = named;
        this.automatic = automatic;
    }

    /** Returns Muster's own algorithms. Of two with equal estimates, the earlier is chosen. */
    public static List<CollectiveAlgorithm> builtIn() {
        return List.of(
                new Direct(),
                new OneShot(),
                new TwoShot(),
                new Dissemination(),
                new Bruck(),
                new BruckTwoShot(),
                new BinomialTree(),
                new ScatterAllGather(),
                new PipelinedChain(),
                new TwoLevelReduction(),
                new TwoLevelAllGather(),
                new TwoLevelBroadcast());
    }

    /** Returns the algorithms that the user has named. */
    public List<CollectiveAlgorithm> named() {
        return named;
    }

    CollectiveAlgorithm select(CallShape call) {
        for (CollectiveAlgorithm algorithm : named) {
            if (algorithm.appliesTo(call)) {
                return algorithm;
            }
        }
        Candidate flat = fastestFlat(call);
        for (CollectiveAlgorithm algorithm : automatic) {
            if (algorithm instanceof TwoLevelAlgorithm twoLevel
                    && twoLevel.appliesTo(call)
                    && pays(twoLevel, call, flat.cost())) {
                return twoLevel;
            }
        }
        return flat.algorithm();
    }

    private Candidate fastestFlat(CallShape call) {
        Candidate best = null;
        for (CollectiveAlgorithm algorithm : automatic) {
            if (!(algorithm instanceof TwoLevelAlgorithm) && algorithm.appliesTo(call)) {
                CollectiveAlgorithm.Cost cost = algorithm.cost(call);
                if (best == null || estimate(cost) < estimate(best.cost())) {
                    best = new Candidate(algorithm, cost);
                }
            }
        }
        if (best == null) {
            throw new IllegalArgumentException("no algorithm performs " + call.operation());
        }
        return best;
    }

    /** Returns whether the bytes saved on each link pay for the extra steps. The steps within hosts make it at least one. */
    private static boolean pays(TwoLevelAlgorithm twoLevel, CallShape call, CollectiveAlgorithm.Cost flat) {
        long extraSteps = Math.max(1, twoLevel.latency(call) - flat.steps());
        return twoLevel.savedBytes(call, flat) / (call.hosts().size() - 1) >= extraSteps * STEP_BYTES;
    }

    /** Returns a time, in the bytes that a link could carry meanwhile. */
    private static double estimate(CollectiveAlgorithm.Cost cost) {
        return (double) cost.steps() * STEP_BYTES + (double) cost.messages() * MESSAGE_BYTES + cost.bytes();
    }
}
