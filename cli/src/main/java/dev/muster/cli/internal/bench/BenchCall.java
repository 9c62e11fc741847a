package dev.muster.cli.internal.bench;

import dev.muster.Communicator;
import dev.muster.Operations;
import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;

/** One rank's part in a call of one size and placement: its buffers, the call, and what has to come out. */
final class BenchCall {
    private final BenchTarget target;
    private final Communicator group;
    private final SizeSeries series;
    private final long count;
    private final Buffer source;
    private final Buffer destination;
    private final Runnable call;

    /** Lays the call out at the start of two large buffers, which in place are the same one. */
    BenchCall(BenchTarget target, SizeSeries series, long count, Buffer sourceMemory, Buffer destinationMemory) {
        this.target = target;
        this.group = target.group();
        this.series = series;
        this.count = count;
        BenchOperation operation = series.operation();
        boolean inPlace = sourceMemory.equals(destinationMemory);
        source = place(sourceMemory, operation.sourceBlocks(group.size()), inPlace);
        destination = place(destinationMemory, operation.destinationBlocks(group.size()), inPlace);
        call = bind(source, destination, series.op(), series.root());
    }

    /** In place, the smaller buffer is this rank's block of the larger. */
    private Buffer place(Buffer memory, int blocks, boolean inPlace) {
        boolean smaller = blocks < series.operation().blocks(group.size());
        return memory.viewAs(series.type()).slice(inPlace && smaller ? group.rank() * count : 0, blocks * count);
    }

    private Runnable bind(Buffer from, Buffer to, ReduceOp op, int root) {
        Operations calls = target.calls();
        return switch (series.operation()) {
            case ALLREDUCE -> () -> calls.allReduce(from, to, op);
            case REDUCE -> () -> calls.reduce(from, to, op, root);
            case BROADCAST -> () -> calls.broadcast(from, to, root);
            case ALLGATHER -> () -> calls.allGather(from, to);
            case REDUCESCATTER -> () -> calls.reduceScatter(from, to, op);
            case ALLTOALL -> () -> calls.allToAll(from, to);
            case GATHER -> () -> calls.gather(from, to, root);
            case SCATTER -> () -> calls.scatter(from, to, root);
            case SENDRECV -> {
                Batch ring = new Batch().send(from, neighbour(1)).receive(to, neighbour(-1));
                yield () -> calls.exchange(ring);
            }
            case BARRIER -> calls::barrier;
        };
    }

    private int neighbour(int step) {
        return Math.floorMod(group.rank() + step, group.size());
    }

    TimedLoop loop(boolean touch) {
        return target.isHost()
                ? new TimedLoop(call, () -> {}, input().segment(), output().segment(), touch)
                : new TimedLoop(call, target::finish, MemorySegment.NULL, MemorySegment.NULL, false);
    }

    /** Makes the call once more, and returns the name of the algorithm that ran it. */
    String algorithm() {
        call.run();
        target.finish();
        return group.lastAlgorithm();
    }

    /** Gives the input this rank's values. */
    void fill(ExactValues values) {
        target.write(values.ofRank(group.rank()), input());
    }

    /** Makes the call on fresh values, and returns how many elements of this rank's output are wrong. */
    long countWrong(ExactValues values) {
        int blocks = output().byteSize() == 0 ? 0 : series.operation().destinationBlocks(group.size());
        for (int block = 0; block < blocks; block++) {
            target.write(expected(values, block).inverted(), outputBlock(block));
        }
        fill(values);
        call.run();
        target.finish();
        long wrong = 0;
        for (int block = 0; block < blocks; block++) {
            wrong += target.countDifferences(expected(values, block), outputBlock(block));
        }
        return wrong;
    }

    private ElementPattern expected(ExactValues values, int block) {
        long ownBlock = group.rank() * count;
        return switch (series.operation()) {
            case ALLREDUCE, REDUCE -> values.reduced();
            case REDUCESCATTER -> values.reduced().from(ownBlock);
            case BROADCAST -> values.ofRank(series.root());
            case SCATTER -> values.ofRank(series.root()).from(ownBlock);
            case ALLGATHER, GATHER -> values.ofRank(block);
            case ALLTOALL -> values.ofRank(block).from(ownBlock);
            case SENDRECV -> values.ofRank(neighbour(-1));
            case BARRIER -> throw new IllegalStateException("a barrier has no output");
        };
    }

    private Buffer input() {
        return used(source, series.operation().onlyRootGives());
    }

    private Buffer output() {
        return used(destination, series.operation().onlyRootGets());
    }

    private Buffer used(Buffer buffer, boolean onlyOnRoot) {
        return buffer.slice(0, onlyOnRoot && group.rank() != series.root() ? 0 : buffer.count());
    }

    private Buffer outputBlock(int block) {
        return destination.slice(block * count, count);
    }
}
