package dev.muster.cpu.internal.collective;

import dev.muster.cpu.internal.reduce.Reducer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * A member's own work in a call: copying and reducing what it can see. Large work is split into lanes, contiguous
 * slices of ceil(count / lanes) elements. That is a local matter: members may differ in it, and results never do.
 */
final class Lanes {
    /** Below this, waking a helper takes longer than the work. */
    static final long SPLIT_BYTES = 128 << 10;

    private static final long MANY_LANES_BYTES = 1 << 20;
    private static final int FEW_LANES = 4;
    private static final int MANY_LANES = 16;

    /** Never started: it stands for any helper when asking whether a segment is confined. */
    private static final Thread ANOTHER_THREAD = new Thread(() -> {}, "muster-unstarted");

    private final LanePool pool;
    private final int requestedLanes;
    private final boolean splitsCopies;
    private final int self;
    private final Reducer[] reducers;
    private final long[][] laneOffsets;
    private final LanePool.Job copyJob = this::copyLane;
    private final LanePool.Job reduceJob = this::reduceLane;

    private DataType type = DataType.UINT8;
    private ReduceOp op = ReduceOp.SUM;
    private MemorySegment source = MemorySegment.NULL;
    private long sourceOffset;
    private MemorySegment[] sources = {};
    private long[] sourceOffsets = {};
    private MemorySegment destination = MemorySegment.NULL;
    private long destinationOffset;
    private long bytes;
    private long laneBytes;

    Lanes(RankContext owner, Membership membership) {
        pool = LanePool.of(owner);
        requestedLanes = owner.settings().get(Setting.LANES).orElse(0);
        // The JVM's copy bypasses the cache only for megabytes at once, which measured 10 to 20% faster from 8 MiB up.
        splitsCopies = areWanted(owner);
        self = membership.self();
        reducers = new Reducer[pool.workers()];
        Arrays.setAll(reducers, _ -> Reducer.create(owner.settings()));
        laneOffsets = new long[pool.workers()][membership.size()];
    }

    /** Returns whether a rank has asked for lanes, or for threads to run them. */
    static boolean areWanted(RankContext owner) {
        return owner.settings().get(Setting.LANES).orElse(0) > 0
                || LanePool.of(owner).workers() > 1;
    }

    /** Returns whether large copies are to be given whole. */
    boolean splitsCopies() {
        return splitsCopies;
    }

    void copy(MemorySegment source, long sourceOffset, MemorySegment destination, long destinationOffset, long bytes) {
        if (bytes >= SPLIT_BYTES && splitsCopies) {
            this.source = source;
            this.sourceOffset = sourceOffset;
            split(copyJob, source, destination, destinationOffset, bytes, 1);
        } else if (bytes > 0) {
            MemorySegment.copy(source, sourceOffset, destination, destinationOffset, bytes);
        }
    }

    private void copyLane(int lane, int worker) {
        long start = lane * laneBytes;
        MemorySegment.copy(source, sourceOffset + start, destination, destinationOffset + start, length(start));
    }

    /** Folds {@code bytes} from each member's source, in member order. */
    void reduce(
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] sourceOffsets,
            MemorySegment destination,
            long destinationOffset,
            long bytes) {
        if (bytes >= SPLIT_BYTES) {
            this.type = type;
            this.op = op;
            this.sources = sources;
            this.sourceOffsets = sourceOffsets;
            split(reduceJob, sources[self], destination, destinationOffset, bytes, type.bytes());
        } else if (bytes > 0) {
            reducers[0].reduce(type, op, sources, sourceOffsets, sources.length, destination, destinationOffset, bytes);
        }
    }

    private void reduceLane(int lane, int worker) {
        long start = lane * laneBytes;
        long[] offsets = laneOffsets[worker];
        for (int member = 0; member < offsets.length; member++) {
            offsets[member] = sourceOffsets[member] + start;
        }

        reducers[worker].reduce(
                type, op, sources, offsets, sources.length, destination, destinationOffset + start, length(start));
    }

    /** Only the member's own source and destination may be confined to the calling thread. */
    private void split(
            LanePool.Job job,
            MemorySegment ownSource,
            MemorySegment destination,
            long destinationOffset,
            long bytes,
            int elementBytes) {
        this.destination = destination;
        this.destinationOffset = destinationOffset;
        this.bytes = bytes;
        int lanes = requestedLanes > 0 ? requestedLanes : bytes > MANY_LANES_BYTES ? MANY_LANES : FEW_LANES;
        laneBytes = Math.ceilDiv(bytes / elementBytes, lanes) * elementBytes;
        boolean shareable = ownSource.isAccessibleBy(ANOTHER_THREAD) && destination.isAccessibleBy(ANOTHER_THREAD);
        pool.run(job, (int) Math.ceilDiv(bytes, laneBytes), shareable);
        source = MemorySegment.NULL;
        this.destination = MemorySegment.NULL;
    }

    private long length(long start) {
        return Math.min(laneBytes, bytes - start);
    }
}
