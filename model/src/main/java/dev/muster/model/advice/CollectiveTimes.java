package dev.muster.model.advice;

import dev.muster.partition.Gpu;
import java.util.Optional;

/**
 * Estimates the time of a collective with the best implementation: NCCL, or an engine's own all-reduce kernels.
 *
 * <p>The constants for NVLink are a least-squares fit, in the logarithm of the time, to NVIDIA's aiconfigurator
 * measurements of 2, 4 and 8 A100, H100 and B200 GPUs at sizes that are even powers of two. docs/advice.md has the
 * error at the other sizes and on other GPUs.
 */
final class CollectiveTimes {
    /**
     * The fixed costs of one generation of GPUs.
     *
     * @param barrierMicros a kernel in which two GPUs meet once through each other's memory
     * @param ncclMicros the smallest NCCL call
     */
    private record Latencies(double barrierMicros, double ncclMicros) {
        static final Latencies AMPERE = new Latencies(5.2, 11);
        static final Latencies HOPPER = new Latencies(4.3, 6.5);
        static final Latencies BLACKWELL = new Latencies(7.0, 10);

        /**
         * Returns a GPU's fixed costs. Cards without NVLink take Hopper's, which is nearest to what an L40S and an RTX
         * PRO 6000 measure.
         */
        static Latencies of(Gpu gpu) {
            if (gpu.nvlinkGpus() == 1 || gpu.major() == 9) {
                return HOPPER;
            }
            return gpu.major() < 9 ? AMPERE : BLACKWELL;
        }
    }

    /** What each further GPU adds to a barrier, as a share of it. */
    private static final double BARRIER_PER_GPU = 0.021;

    /** What each further step of a ring adds to an NCCL call, as a share of the smallest. */
    private static final double NCCL_PER_STEP = 0.10;

    /** The share of NVLink's bandwidth that carries data in large messages. */
    private static final double BULK_EFFICIENCY = 0.65;

    /** The same share in NCCL's protocols for small messages, which send flags among the data. */
    private static final double LOW_LATENCY_EFFICIENCY = 0.25;

    /** The time to fill the pipeline of NCCL's protocol for large messages, in smallest calls. */
    private static final double BULK_START = 2.4;

    /** The share of PCIe's bandwidth that two GPUs get, as measured on both cards above. More GPUs share that. */
    private static final double PCIE_EFFICIENCY = 0.6;

    /** The most GPUs in a server. An NVLink that joins more is a rack's. */
    private static final int MAX_NVLINK_GPUS_IN_NODE = 16;

    private final Gpu gpu;
    private final Latencies latencies;
    private final Optional<Link> withinNode;
    private final Link network;

    CollectiveTimes(Gpu gpu, Links links) {
        this.gpu = gpu;
        latencies = Latencies.of(gpu);
        withinNode = links.givenWithinNode();
        network = links.network(gpu);
    }

    /** Returns the GPU's PCIe bandwidth, or else that of its generation's cards. */
    static double pcieBandwidth(Gpu gpu) {
        return gpu.pcieBandwidth().orElse(gpu.major() < 8 ? 16e9 : gpu.major() < 9 ? 32e9 : 64e9);
    }

    /** Returns how many consecutive ranks reach each other without the network: a node's, or an NVLink rack's. */
    int hostSize(int ranksPerNode) {
        return gpu.nvlinkGpus() > MAX_NVLINK_GPUS_IN_NODE ? Math.max(gpu.nvlinkGpus(), ranksPerNode) : ranksPerNode;
    }

    /** Returns the time of a call, in two levels where the group spans hosts. */
    double micros(CollectiveKind kind, double size, GroupSpread group) {
        if (group.hosts() == 1) {
            return local(kind, size, group.ranks(), group.onNvlink(), true);
        }
        int local = group.ranksPerHost();
        return switch (kind) {
            case SENDRECV -> latencies.ncclMicros() + network.micros(kind, size, 2);
            // Each rank sends straight to every other, over both kinds of link at once.
            case ALLTOALL ->
                Math.max(
                        local(kind, size / group.hosts(), local, group.onNvlink(), false),
                        latencies.ncclMicros() + network.micros(kind, size, group.hosts()));
            // The ranks of a host divide the message, and each takes its part across the network.
            case ALLREDUCE, ALLGATHER, REDUCESCATTER ->
                Math.max(latencies.ncclMicros(), local(kind, size, local, group.onNvlink(), false))
                        + network.micros(kind, size / local, group.hosts());
        };
    }

    private double local(CollectiveKind kind, double size, int ranks, boolean onNvlink, boolean wholeGroup) {
        if (ranks == 1) {
            return 0;
        }
        if (withinNode.isPresent()) {
            return withinNode.get().micros(kind, size, ranks);
        }
        double bytesPerMicro = onNvlink
                ? BULK_EFFICIENCY * gpu.nvlinkBandwidth().orElseThrow() / 1e6
                : PCIE_EFFICIENCY * pcieBandwidth(gpu) * 2 / ranks / 1e6;
        double nccl = nccl(kind, size, ranks, bytesPerMicro);
        // Engines use their own kernels only where every GPU of the group reads every other's memory directly.
        return kind == CollectiveKind.ALLREDUCE && wholeGroup && (onNvlink || ranks == 2)
                ? Math.min(nccl, directAllReduce(size, ranks, bytesPerMicro))
                : nccl;
    }

    private double nccl(CollectiveKind kind, double size, int ranks, double bytesPerMicro) {
        double steps = latencies.ncclMicros() * (1 + NCCL_PER_STEP * (kind.ringSteps(ranks) - 1));
        double transfer = kind.bytesSent(size, ranks) / bytesPerMicro;
        double lowLatency = transfer * BULK_EFFICIENCY / LOW_LATENCY_EFFICIENCY;
        return steps + Math.min(lowLatency, BULK_START * latencies.ncclMicros() + transfer);
    }

    /**
     * Returns the time of an engine's own all-reduce. One shot reads every peer's whole message after one barrier; two
     * shots read less, after two.
     */
    private double directAllReduce(double size, int ranks, double bytesPerMicro) {
        double barrier = latencies.barrierMicros() * (1 + BARRIER_PER_GPU * (ranks - 2));
        double oneShot = barrier + (ranks - 1) * size / bytesPerMicro;
        double twoShot = 2 * barrier + CollectiveKind.ALLREDUCE.bytesSent(size, ranks) / bytesPerMicro;
        return Math.min(oneShot, twoShot);
    }
}
