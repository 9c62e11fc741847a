package dev.muster.internal.call;

import dev.muster.collective.Call;
import dev.muster.memory.Buffer;

/** The part of a buffer that a call reads or writes: one run of elements, or one block for each member. */
final class BufferRange implements Call.Blocks {
    private final int members;
    private Buffer buffer;
    private long offset;
    private long total;
    private long blockCount;
    private boolean uneven;
    private boolean set;

    /** Where each uneven block starts, counted from {@code offset}, and where the last ends. */
    private long[] bounds = {};

    BufferRange(int members, Buffer empty) {
        this.members = members;
        this.buffer = empty;
    }

    void unset() {
        set = false;
    }

    boolean isSet() {
        return set;
    }

    @SuppressWarnings("ReferenceEquality") // Only to skip the collector's barrier when nothing changes.
    void setRun(Buffer buffer, long offset, long count) {
        buffer.checkRange(offset, count);
        if (this.buffer != buffer) {
            this.buffer = buffer;
        }
        this.offset = offset;
        total = count;
        blockCount = count;
        uneven = false;
        set = true;
    }

    void setBlocks(Buffer buffer, long offset, long blockCount) {
        if (blockCount < 0 || Math.multiplyHigh(blockCount, members) != 0 || blockCount * members < 0) {
            throw new IllegalArgumentException(members + " blocks of " + blockCount + " do not fit in " + buffer);
        }
        setRun(buffer, offset, blockCount * members);
        this.blockCount = blockCount;
    }

    /** Copies the counts, so that the program may change its array once an enqueuing call has returned. */
    void setBlocks(Buffer buffer, long offset, long[] counts) {
        if (counts.length != members) {
            throw new IllegalArgumentException(
                    "there are " + counts.length + " counts, but the group has " + members + " ranks");
        }
        if (bounds.length == 0) {
            bounds = new long[members + 1];
        }
        for (int member = 0; member < members; member++) {
            long count = counts[member];
            if (count < 0 || count > buffer.count() - bounds[member]) {
                throw new IllegalArgumentException("the count " + count + " for rank " + member + ", after "
                        + bounds[member] + " elements for lower ranks, does not fit in " + buffer);
            }
            bounds[member + 1] = bounds[member] + count;
        }
        setRun(buffer, offset, bounds[members]);
        uneven = true;
    }

    Buffer buffer() {
        return buffer;
    }

    long offset() {
        return offset;
    }

    long total() {
        return total;
    }

    boolean isUneven() {
        return uneven;
    }

    @Override
    public long count(int member) {
        return uneven ? bounds[member + 1] - bounds[member] : blockCount;
    }

    @Override
    public long offset(int member) {
        return offset + (uneven ? bounds[member] : member * blockCount);
    }

    boolean overlaps(BufferRange other) {
        return buffer.overlaps(offset, total, other.buffer, other.offset, other.total);
    }
}
