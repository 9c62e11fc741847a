package dev.muster.cpu.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.cpu.internal.memory.Segments;
import dev.muster.internal.backend.SharedCallLog;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/**
 * The layout of the one file that all members of a group map. Apart from the two words at its start and the slots of a
 * pair, each byte has a single writer: the member whose region it is in. Parts that are written at different times
 * start 128 bytes apart, so that neither a cache line nor the adjacent one that processors fetch with it is shared.
 *
 * <pre>
 * 0     not zero once any member has failed
 * 128   not zero once any member has closed
 * 4096  region of member 0, region of member 1, ...
 *
 * region   status    state, last confirmed step, reason, number of ranks, text length | 16 ranks at fault
 *          log       the member's last calls, which core writes
 *          text      why the member failed
 *          post 0    flag, count; then allocation, offset and staged bytes, or else a small message itself |
 *                    (bytes, offset) for each reader
 *          post 1    the same, for odd steps
 *          outbox    for each receiver, 64 bytes: piece, type, count, allocation, offset, bytes
 *          receipts  for each sender: the last piece taken
 *          stage 0   data that peers do not read in place, for even steps
 *          stage 1   the same, for odd steps
 * </pre>
 *
 * A <em>post</em> is what a member publishes in one step of a {@link StepBarrier}, and a <em>stage</em> is its staging
 * buffer. Together they are a slot. The regions of a pair have one slot each, which the two members swap at every step.
 *
 * <p>State, a post's first word, piece and receipt are flags: written with release after all that they announce, and
 * read with acquire before it. Everything else is read and written plainly, and is never touched by two members unless
 * a flag orders them: the writer's flag before the read, and the reader's next post or receipt before another's write.
 * Release holds back earlier loads as well as stores, which is what makes that second edge. Only a buffer that is read
 * in place can race, after a failure; see {@link Membership}. Nothing needs a store ordered before a later load, so no
 * access is volatile.
 *
 * <p>The Java memory model speaks of one JVM. It carries over to several because a JVM compiles these modes to the
 * processor's own barriers, which order memory whoever has mapped it.
 */
final class ControlFile {
    /** Raised with every change to this layout or to the meaning of a step. */
    static final int VERSION = 4;

    static final int CACHE_LINE = 64;
    static final long ANY_FAILED = 0;
    static final long ANY_CLOSED = 128;

    static final long STATE = 0;
    static final long CONFIRMED_STEP = 8;
    static final long REASON = 16;
    static final long BLAMED_COUNT = 24;
    static final long TEXT_BYTES = 32;
    static final long BLAMED_RANKS = 128;
    static final long TEXT = 448;
    static final int MOST_BLAMED = 16;
    static final int MOST_TEXT_BYTES = 832;

    static final long FLAG = 0;
    static final long COUNT = 8;

    static final long ALLOCATION = 16;
    static final long OFFSET = 24;
    static final long STAGED_BYTES = 32;

    static final long PIECE = 0;
    static final long PIECE_TYPE = 8;
    static final long PIECE_COUNT = 16;
    static final long PIECE_ALLOCATION = 24;
    static final long PIECE_OFFSET = 32;
    static final long PIECE_BYTES = 40;

    /** The allocation that stands for this file itself. */
    static final long STAGED = 0;

    private static final VarHandle LONG = JAVA_LONG.varHandle();

    private static final long PAGE = 4096;
    private static final long APART = 128;
    private static final long ENCLOSED = 16;
    static final long BYTES_BEHIND_FLAG = APART - ENCLOSED;
    private static final long BLOCK_ENTRY_BYTES = 16;

    /** Far from the posts, or the prefetcher of a peer that polls them would take the log's lines too. */
    private static final long LOG = 256;

    private static final long POSTS = TEXT + MOST_TEXT_BYTES;

    private final MemorySegment segment;
    private final Layout layout;

    ControlFile(MemorySegment segment, Layout layout) {
        this.segment = segment;
        this.layout = layout;
    }

    /** The sizes that follow from the number of members and the size of a stage. */
    static final class Layout {
        final long stageBytes;
        final long regionBytes;
        private final boolean swaps;
        private final long postBytes;

        /** Where each member posts in even and in odd steps. */
        private final long[] posts;

        private final long outbox;
        private final long receipts;
        private final long stages;

        Layout(int members, long stageBytes) {
            this.stageBytes = align(Math.max(stageBytes, (long) members * CACHE_LINE), CACHE_LINE);
            swaps = members == 2;
            int slots = swaps ? 1 : 2;
            postBytes = align(APART + members * BLOCK_ENTRY_BYTES, APART);
            outbox = POSTS + slots * postBytes;
            receipts = outbox + align((long) members * CACHE_LINE, APART);
            stages = align(receipts + (long) members * Long.BYTES, PAGE);
            regionBytes = align(stages + slots * this.stageBytes, PAGE);
            posts = new long[2 * members];
            Arrays.setAll(posts, index -> slot(index / 2, index, POSTS, postBytes));
        }

        /** Returns where a member's region starts; for the number of members, where the file ends. */
        long region(int member) {
            return PAGE + member * regionBytes;
        }

        /** Returns where the post or the stage of a member lies in a step, given its place and size in a region. */
        private long slot(int member, long step, long start, long bytes) {
            int odd = (int) step & 1;
            return swaps ? region(member ^ odd) + start : region(member) + start + odd * bytes;
        }

        private static long align(long bytes, long unit) {
            return Math.ceilDiv(bytes, unit) * unit;
        }
    }

    /** Returns the mapped file, with the cast that {@link Segments} explains. */
    MemorySegment segment() {
        return Segments.NATIVE.cast(segment);
    }

    long stageBytes() {
        return layout.stageBytes;
    }

    /** Returns the size of each of {@code cells} equal parts of a stage. */
    long cellBytes(int cells) {
        return (layout.stageBytes / cells) & -CACHE_LINE;
    }

    long status(int member) {
        return layout.region(member);
    }

    MemorySegment log(int member) {
        return segment.asSlice(layout.region(member) + LOG, SharedCallLog.LOG_BYTES);
    }

    long post(int member, long step) {
        return layout.posts[2 * member + ((int) step & 1)];
    }

    long blockBytes(int member, long step, int reader) {
        return post(member, step) + APART + reader * BLOCK_ENTRY_BYTES;
    }

    long blockOffset(int member, long step, int reader) {
        return blockBytes(member, step, reader) + Long.BYTES;
    }

    long outbox(int sender, int receiver) {
        return layout.region(sender) + layout.outbox + (long) receiver * CACHE_LINE;
    }

    long receipt(int receiver, int sender) {
        return layout.region(receiver) + layout.receipts + (long) sender * Long.BYTES;
    }

    long stage(int member, long step) {
        return layout.slot(member, step, layout.stages, layout.stageBytes);
    }

    /** Returns where a member can put {@link #BYTES_BEHIND_FLAG}, which reach a peer together with the flag. */
    long behindFlag(int member, long step) {
        return post(member, step) + ENCLOSED;
    }

    long get(long offset) {
        return (long) LONG.get(segment(), offset);
    }

    void set(long offset, long value) {
        LONG.set(segment(), offset, value);
    }

    long getAcquire(long offset) {
        return (long) LONG.getAcquire(segment(), offset);
    }

    void setRelease(long offset, long value) {
        LONG.setRelease(segment(), offset, value);
    }
}
