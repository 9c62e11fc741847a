package dev.muster.topology;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.PlanException;

/**
 * Plans the processes of a pipeline. A planner is a pure function, because every process plans for itself and all must
 * get the same answer. It is safe for concurrent use.
 */
public interface ProcessTopology extends MusterProvider {
    /**
     * Assigns the stages to processes and checks the GPUs' memory budgets.
     *
     * @throws PlanException if the stages cannot be placed as asked
     */
    ProcessMap plan(PipelineRequest request);
}
