package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.cpu.internal.reduce.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** The staged calls of three or more members: those so small that their time is that of a trip between cores. */
final class ShortCalls implements StagedCalls {
    /** What a member may have to stage: at this size that measured 15 to 30% faster than lending, and at twice it even. */
    private static final long MOST_BYTES = 4096;

    private final ControlFile file;
    private final StepBarrier steps;
    private final int self;
    private final int size;
    private final long mostWholeBytes;
    private final long mostBlockBytes;
    private final Reducer reducer = Reducer.create();
    private final MemorySegment[] segments;
    private final long[] offsets;

    ShortCalls(ControlFile file, Membership roster, StepBarrier steps) {
        this.file = file;
        this.steps = steps;
        self = roster.self();
        size = roster.size();
        mostWholeBytes = Math.min(MOST_BYTES, file.stageBytes());
        mostBlockBytes = mostWholeBytes / (size - 1);
        segments = new MemorySegment[size];
        Arrays.fill(segments, file.segment());
        offsets = new long[size];
    }

    @Override
    public boolean fits(Call call) {
        boolean whole = call.operation() == Operation.ALL_REDUCE || call.operation() == Operation.ALL_GATHER;
        return !call.isUneven() && bytes(call) <= (whole ? mostWholeBytes : mostBlockBytes);
    }

    @Override
    public void allReduce(Call call) {
        reduce(call, shareWhole(call));
    }

    @Override
    public void reduceScatter(Call call) {
        reduce(call, shareBlocks(call));
    }

    @Override
    public void allGather(Call call) {
        collect(call, shareWhole(call));
    }

    @Override
    public void allToAll(Call call) {
        collect(call, shareBlocks(call));
    }

    /** Posts the step, notes where each peer's part is, and returns where this member's own is in its source. */
    private long shareWhole(Call call) {
        long bytes = bytes(call);
        long start = call.sourceOffset() * call.type().bytes();
        steps.begin(call);
        MemorySegment.copy(
                call.source().segment(), start, file.segment(), file.message(self, steps.next(), bytes), bytes);
        steps.post();
        for (int member = 0; member < size; member++) {
            offsets[member] = file.message(member, steps.current(), bytes);
        }
        return start;
    }

    /** The same for blocks, of which a member leaves out its own. */
    private long shareBlocks(Call call) {
        long bytes = bytes(call);
        long shared = (size - 1) * bytes;
        long before = self * bytes;
        long start = call.sourceOffset() * call.type().bytes();
        MemorySegment source = call.source().segment();
        steps.begin(call);
        long place = file.message(self, steps.next(), shared);
        MemorySegment.copy(source, start, file.segment(), place, before);
        MemorySegment.copy(source, start + before + bytes, file.segment(), place + before, shared - before);
        steps.post();
        for (int member = 0; member < size; member++) {
            offsets[member] = file.message(member, steps.current(), shared) + (member < self ? before - bytes : before);
        }
        return start + before;
    }

    private void reduce(Call call, long own) {
        steps.countRead((size - 1) * bytes(call));
        segments[self] = call.source().segment();
        offsets[self] = own;
        long start = call.destinationOffset() * call.type().bytes();
        MemorySegment destination = call.destination().segment();
        steps.await(call);
        reducer.reduce(call.type(), call.reduceOp(), segments, offsets, size, destination, start, call.count());
        segments[self] = file.segment();
        steps.end();
    }

    /** In place, a member's own block is copied onto itself, which costs less than finding that out. */
    private void collect(Call call, long own) {
        long bytes = bytes(call);
        long start = call.destinationOffset() * call.type().bytes();
        MemorySegment destination = call.destination().segment();
        MemorySegment.copy(call.source().segment(), own, destination, start + self * bytes, bytes);
        steps.countRead((size - 1) * bytes);
        steps.await(call);
        for (int member = 0; member < size; member++) {
            if (member != self) {
                MemorySegment.copy(file.segment(), offsets[member], destination, start + member * bytes, bytes);
            }
        }
        steps.end();
    }

    private static long bytes(Call call) {
        return call.count() * call.type().bytes();
    }
}
