package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;

/**
 * Even calls in which every member copies what the others need to where they will look for it. There is then nothing to
 * describe, and no step to end a loan. All members find the same calls to fit.
 */
sealed interface StagedCalls permits PairCalls, ShortCalls {
    /** Returns whether to stage an all-reduce, all-gather, reduce-scatter or all-to-all. */
    boolean fits(Call call);

    void allReduce(Call call);

    void reduceScatter(Call call);

    void allGather(Call call);

    void allToAll(Call call);
}
