package dev.muster.cli.internal.bench;

/** What can be measured, by the names of nccl-tests. */
enum BenchOperation {
    ALLREDUCE,
    REDUCE,
    BROADCAST,
    ALLGATHER,
    REDUCESCATTER,
    ALLTOALL,
    GATHER,
    SCATTER,
    /** Each rank sends to the next and receives from the one before. */
    SENDRECV,
    BARRIER;

    boolean reduces() {
        return this == ALLREDUCE || this == REDUCE || this == REDUCESCATTER;
    }

    boolean hasRoot() {
        return onlyRootGives() || onlyRootGets();
    }

    boolean onlyRootGives() {
        return this == BROADCAST || this == SCATTER;
    }

    boolean onlyRootGets() {
        return this == REDUCE || this == GATHER;
    }

    boolean worksInPlace() {
        return this != ALLTOALL && this != SENDRECV && this != BARRIER;
    }

    int sourceBlocks(int ranks) {
        return this == REDUCESCATTER || this == SCATTER || this == ALLTOALL ? ranks : 1;
    }

    int destinationBlocks(int ranks) {
        return this == ALLGATHER || this == GATHER || this == ALLTOALL ? ranks : 1;
    }

    /** Returns the number of blocks in the larger buffer. */
    int blocks(int ranks) {
        return Math.max(sourceBlocks(ranks), destinationBlocks(ranks));
    }

    /** Returns the elements in a block when the larger buffer may have so many. */
    long count(long elements, int ranks) {
        return this == BARRIER ? 0 : elements / blocks(ranks);
    }

    /** Returns the ratio of nccl-tests' bus bandwidth to the algorithm's. */
    double busFactor(int ranks) {
        double others = (ranks - 1.0) / ranks;
        return switch (this) {
            case ALLREDUCE -> 2 * others;
            case ALLGATHER, REDUCESCATTER, ALLTOALL, GATHER, SCATTER -> others;
            case REDUCE, BROADCAST, SENDRECV, BARRIER -> 1;
        };
    }
}
