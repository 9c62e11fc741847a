package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.cli.internal.rehearse.model.RequestBatch;

/** One rank's share of a model. Making one and using it are collective; it has one pass under way at a time. */
public interface ShardedModel {
    /** Returns the number of layers between which a pass can stop. */
    int layers();

    /** Returns a batch's tokens as all ranks that run in step count them: those of their busiest replica. */
    int tokens(RequestBatch batch);

    /** Returns a step's prefill batch. */
    RequestBatch prefillBatch(int step);

    /** Takes in this rank's part of a batch. */
    ForwardPass start(RequestBatch batch);
}
