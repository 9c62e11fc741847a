package dev.muster.cpu.internal.collective;

import dev.muster.collective.Call;

/** A range of a segment cut into one run of bytes for each member. */
final class ByteBlocks {
    private final long[] bounds;

    ByteBlocks(int members) {
        bounds = new long[members + 1];
    }

    ByteBlocks of(Call.Blocks blocks, int elementBytes) {
        bounds[0] = blocks.offset(0) * elementBytes;
        for (int member = 1; member < bounds.length; member++) {
            bounds[member] = bounds[member - 1] + blocks.count(member - 1) * elementBytes;
        }
        return this;
    }

    /** Cuts a range at whole cache lines from its start, so that no two members write the same one. */
    ByteBlocks split(long start, long bytes) {
        long lines = Math.ceilDiv(bytes, ControlFile.CACHE_LINE);
        long share = Math.ceilDiv(lines, bounds.length - 1) * ControlFile.CACHE_LINE;
        for (int member = 0; member < bounds.length; member++) {
            bounds[member] = start + Math.min(bytes, member * share);
        }
        return this;
    }

    /** Gives the whole range to one member. */
    ByteBlocks only(int owner, long start, long bytes) {
        for (int member = 0; member < bounds.length; member++) {
            bounds[member] = member <= owner ? start : start + bytes;
        }
        return this;
    }

    long start(int member) {
        return bounds[member];
    }

    /** Returns how far a member's run lies from the start of the range. */
    long position(int member) {
        return bounds[member] - bounds[0];
    }

    long bytes(int member) {
        return bounds[member + 1] - bounds[member];
    }

    long total() {
        return position(bounds.length - 1);
    }

    long longest() {
        long longest = 0;
        for (int member = 0; member < bounds.length - 1; member++) {
            longest = Math.max(longest, bytes(member));
        }
        return longest;
    }
}
