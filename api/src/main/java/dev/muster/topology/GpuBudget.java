package dev.muster.topology;

import java.util.List;

/** What a pipeline puts on one GPU, from {@link ProcessMap#gpus}. Immutable. */
public final class GpuBudget {
    private final int gpuId;
    private final double memoryFraction;
    private final List<Integer> ranks;

    GpuBudget(int gpuId, double memoryFraction, List<Integer> ranks) {
        this.gpuId = gpuId;
        this.memoryFraction = memoryFraction;
        this.ranks = List.copyOf(ranks);
    }

    /** Returns the GPU. */
    public int gpuId() {
        return gpuId;
    }

    /** Returns the sum of the memory fractions that its processes state. */
    public double memoryFraction() {
        return memoryFraction;
    }

    /** Returns the world ranks of its processes, ascending. */
    public List<Integer> ranks() {
        return ranks;
    }

    @Override
    public String toString() {
        return "GPU " + gpuId + ": " + memoryFraction + " for ranks " + ranks;
    }
}
