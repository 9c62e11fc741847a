package dev.muster.collective;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.Setting;

/**
 * A way to perform collective operations as steps, each of which is a batch of sends and receives. It runs on any
 * backend.
 *
 * <p>Muster finds algorithms on the class path, and one selector picks among them for each call. It picks alike on all
 * members, so {@link #appliesTo} and {@link #cost} depend on nothing but their argument. An algorithm keeps no state:
 * one instance serves all groups and threads.
 */
public interface CollectiveAlgorithm extends MusterProvider {
    /** Names the algorithms to use, separated by commas. A call takes the first that applies to it, if any does. */
    Setting<String> REQUESTED = Setting.ofString("MUSTER_ALGORITHM");

    /** Returns whether the algorithm can perform such a call. */
    boolean appliesTo(CallShape call);

    /** Returns the most that a call to which the algorithm applies can cost. */
    Cost cost(CallShape call);

    /** Performs one member's part of a call. It must not count on a send that completes before its receive starts. */
    void run(Call call, AlgorithmContext member);

    /**
     * Returns whether reductions have the same bits as on Muster's own backends: they fold the members in rank order, and
     * accumulate fp16 and bf16 in fp32. If not, a group that asks for the algorithm promises neither.
     */
    default boolean keepsRankOrder() {
        return false;
    }

    /** Returns whether the selector passes the algorithm over unless it is named, as it does all that lose rank order. */
    default boolean isChosenOnlyByName() {
        return true;
    }

    /**
     * The cost of a call along its longest path. Exchanges within a host do not count, and uneven blocks count as even.
     *
     * @param steps the exchanges that must follow one another
     * @param messages summed over the steps, the most peers that one member sends to, or receives from
     * @param bytes summed over the steps, the most bytes that one member sends, or receives
     */
    record Cost(long steps, long messages, long bytes) {}
}
