package dev.muster.testkit.internal.algorithm;

import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.collective.CallShape;
import dev.muster.collective.Collective;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.ReduceOp;
import java.util.List;

/** One member's call in a {@link DryRun}: an even call on fp32 whose copies and reductions do nothing. */
record DryCall(Shape shape, int member, Buffer source, Buffer destination) implements Call, LocalOperations {
    /** The shape of such a call, given the length of one block. */
    record Shape(Operation operation, int members, long block, List<List<Integer>> hosts) implements CallShape {
        @Override
        public DataType type() {
            return DataType.FP32;
        }

        @Override
        public ReduceOp reduceOp() {
            return ReduceOp.SUM;
        }

        @Override
        public boolean isUneven() {
            return false;
        }

        @Override
        public long count() {
            return switch (operation) {
                case ALL_REDUCE, REDUCE, BROADCAST -> block;
                default -> block * members;
            };
        }
    }

    private record EvenBlocks(long length) implements Blocks {
        @Override
        public long count(int member) {
            return length;
        }

        @Override
        public long offset(int member) {
            return member * length;
        }
    }

    @Override
    public Operation operation() {
        return shape.operation();
    }

    @Override
    public long sequence() {
        return 0;
    }

    @Override
    public DataType type() {
        return shape.type();
    }

    @Override
    public ReduceOp reduceOp() {
        return shape.reduceOp();
    }

    @Override
    public int root() {
        return switch (operation()) {
            case BROADCAST, REDUCE, GATHER, SCATTER -> shape.members() / 2;
            default -> 0;
        };
    }

    @Override
    public long sourceOffset() {
        return 0;
    }

    @Override
    public long destinationOffset() {
        return 0;
    }

    @Override
    public boolean isUneven() {
        return false;
    }

    @Override
    public long count() {
        return shape.block();
    }

    @Override
    public Blocks sourceBlocks() {
        return new EvenBlocks(count());
    }

    @Override
    public Blocks destinationBlocks() {
        return new EvenBlocks(count());
    }

    @Override
    public DeviceStream stream() {
        throw new IllegalStateException("a call on host memory has no stream");
    }

    @Override
    public LocalOperations local() {
        return this;
    }

    @Override
    public long remainingNanos() {
        return Long.MAX_VALUE;
    }

    @Override
    public void checkAborted() {}

    @Override
    public void composeOn(Collective transport) {
        throw new UnsupportedOperationException("an algorithm performs a call itself");
    }

    @Override
    public void copy(Buffer from, long fromOffset, Buffer to, long toOffset, long count) {}

    @Override
    public void reduce(Buffer from, long fromOffset, int parts, Buffer to, long toOffset, long count, ReduceOp op) {}
}
