package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;

/** One run of bytes in a segment for each member. An instance is set anew for each call, so calls allocate nothing. */
final class ByteBlocks {
    private final int members;

    /** Where each run starts and where the last one ends, if the runs are {@code listed}; else they are regular. */
    private final long[] bounds;

    private boolean listed;
    private long start;
    private long stride;
    private long length;
    private long end;

    ByteBlocks(int members) {
        this.members = members;
        bounds = new long[members + 1];
    }

    /** Gives all members the same run. */
    ByteBlocks same(long start, long bytes) {
        return regular(start, 0, bytes, start + bytes);
    }

    /** Gives the members equal runs, back to back. */
    ByteBlocks even(long start, long blockBytes) {
        return regular(start, blockBytes, blockBytes, start + members * blockBytes);
    }

    /** Gives the members empty runs at the positions of {@link #even} ones, for a member that offers nothing. */
    ByteBlocks emptyAt(long blockBytes) {
        return regular(0, blockBytes, 0, members * blockBytes);
    }

    /** Cuts a range at whole cache lines from its start, so that no two members write the same line. */
    ByteBlocks split(long start, long bytes) {
        long share = Math.ceilDiv(Math.ceilDiv(bytes, ControlFile.CACHE_LINE), members) * ControlFile.CACHE_LINE;
        return regular(start, share, share, start + bytes);
    }

    private ByteBlocks regular(long start, long stride, long length, long end) {
        listed = false;
        this.start = start;
        this.stride = stride;
        this.length = length;
        this.end = end;
        return this;
    }

    /** Gives the members a call's blocks. */
    ByteBlocks of(Call call, Call.Blocks blocks) {
        int element = call.type().bytes();
        if (!call.isUneven()) {
            return even(blocks.offset(0) * element, blocks.count(0) * element);
        }
        bounds[0] = blocks.offset(0) * element;
        for (int member = 0; member < members; member++) {
            bounds[member + 1] = bounds[member] + blocks.count(member) * element;
        }
        listed = true;
        return this;
    }

    /** Gives one member a run, and the others none. */
    ByteBlocks only(int owner, long start, long bytes) {
        for (int member = 0; member <= members; member++) {
            bounds[member] = member <= owner ? start : start + bytes;
        }
        listed = true;
        return this;
    }

    /** Returns whether all members have the same run. */
    boolean areSame() {
        return !listed && stride == 0;
    }

    long start(int member) {
        return listed ? bounds[member] : Math.min(start + member * stride, end);
    }

    long bytes(int member) {
        return listed ? bounds[member + 1] - bounds[member] : Math.min(length, end - start(member));
    }

    /** Returns how far a member's run lies from the first member's. */
    long position(int member) {
        return start(member) - start(0);
    }

    /** Returns the bytes of all runs together, counting a common run once. */
    long total() {
        return listed ? bounds[members] - bounds[0] : length == 0 ? 0 : end - start;
    }

    long longest() {
        long longest = bytes(0);
        for (int member = 1; listed && member < members; member++) {
            longest = Math.max(longest, bytes(member));
        }
        return longest;
    }
}
