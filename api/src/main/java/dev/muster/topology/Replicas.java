package dev.muster.topology;

import java.util.List;

/**
 * The copies of one process, or of one TP stage's processes.
 *
 * @param count the number of copies
 * @param gpuIds the GPU of every rank of the first copy, then of the second, and so on; if empty, all copies use the
 *     GPUs of their stages
 */
public record Replicas(int count, List<Integer> gpuIds) {
    /** Checks the values and copies the list. */
    public Replicas {
        TopologyChecks.atLeast("count", 1, count);
        gpuIds = TopologyChecks.gpuIds(gpuIds);
    }
}
