package dev.muster.partition;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.PlanException;

/**
 * Plans the ways in which prefill and decode can share a GPU. A planner is a pure function and touches no device, so
 * it is safe for concurrent use.
 */
public interface StreamPartitioner extends MusterProvider {
    /**
     * Divides the GPU's SMs.
     *
     * @throws PlanException if the GPU cannot be divided as asked
     */
    PartitionPlan plan(Gpu gpu, PartitionRequest request);
}
