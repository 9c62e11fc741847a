package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;

/**
 * One run of bytes in a segment for each member. An instance is set anew for each call, so calls allocate nothing. An engine
 * repeats its calls, so runs that are as they were are not worked out again.
 */
final class ByteBlocks {
    private static final long IRREGULAR = -1;

    private final long[] starts;
    private final long[] lengths;
    private long total;

    /** With the first run and {@code end}, this describes regular runs: the distance from each to the next. */
    private long stride = IRREGULAR;

    private long length;
    private long end;

    ByteBlocks(int members) {
        starts = new long[members];
        lengths = new long[members];
    }

    /** Gives all members the same run. */
    ByteBlocks same(long start, long bytes) {
        return regular(start, 0, bytes, start + bytes);
    }

    /** Gives the members equal runs, back to back. */
    ByteBlocks even(long start, long blockBytes) {
        return regular(start, blockBytes, blockBytes, start + starts.length * blockBytes);
    }

    /** Gives the members empty runs at the positions of {@link #even} ones, for a member that offers nothing. */
    ByteBlocks emptyAt(long blockBytes) {
        return regular(0, blockBytes, 0, starts.length * blockBytes);
    }

    /** Cuts a range at whole cache lines from its start, so that no two members write the same line. */
    ByteBlocks split(long start, long bytes) {
        long share = Math.ceilDiv(Math.ceilDiv(bytes, ControlFile.CACHE_LINE), starts.length) * ControlFile.CACHE_LINE;
        return regular(start, share, share, start + bytes);
    }

    private ByteBlocks regular(long start, long stride, long length, long end) {
        if (((start ^ starts[0]) | (stride ^ this.stride) | (length ^ this.length) | (end ^ this.end)) != 0) {
            layOut(start, stride, length, end);
        }
        return this;
    }

    private void layOut(long start, long stride, long length, long end) {
        this.stride = stride;
        this.length = length;
        this.end = end;
        total = length == 0 ? 0 : end - start;
        for (int member = 0; member < starts.length; member++) {
            starts[member] = Math.min(start + member * stride, end);
            lengths[member] = Math.min(length, end - starts[member]);
        }
    }

    /** Gives the members a call's blocks. */
    ByteBlocks of(Call call, Call.Blocks blocks) {
        int element = call.type().bytes();
        if (!call.isUneven()) {
            return even(blocks.offset(0) * element, blocks.count(0) * element);
        }
        stride = IRREGULAR;
        total = 0;
        for (int member = 0; member < starts.length; member++) {
            starts[member] = blocks.offset(0) * element + total;
            lengths[member] = blocks.count(member) * element;
            total += lengths[member];
        }
        return this;
    }

    /** Gives one member a run, and the others none. */
    ByteBlocks only(int owner, long start, long bytes) {
        stride = IRREGULAR;
        total = bytes;
        for (int member = 0; member < starts.length; member++) {
            starts[member] = member <= owner ? start : start + bytes;
            lengths[member] = member == owner ? bytes : 0;
        }
        return this;
    }

    /** Returns whether all members have the same run. */
    boolean areSame() {
        return stride == 0;
    }

    long start(int member) {
        return starts[member];
    }

    long bytes(int member) {
        return lengths[member];
    }

    /** Returns how far a member's run lies from the first member's. */
    long position(int member) {
        return starts[member] - starts[0];
    }

    /** Returns the bytes of all runs together, counting a common run once. */
    long total() {
        return total;
    }

    long longest() {
        long longest = lengths[0];
        for (int member = 1; stride == IRREGULAR && member < lengths.length; member++) {
            longest = Math.max(longest, lengths[member]);
        }
        return longest;
    }
}
