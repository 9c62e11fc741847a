package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;
import java.util.stream.IntStream;

/** Bruck's all-gather and all-to-all on blocks of equal length. Each takes log2(n) steps of one message. */
final class BruckSteps {
    private BruckSteps() {}

    /**
     * Fills in the peers' blocks around this member's own, which is in place. Before the step at distance d a member has
     * the d blocks from its own on, and it gets the next d from the member d ahead.
     *
     * @param total the elements of all blocks; if that is less than n blocks, the last ones are short or empty
     */
    static void allGather(AlgorithmContext member, Buffer blocks, long offset, long block, long total) {
        int self = member.rank();
        int size = member.size();
        for (int distance = 1; distance < size; distance *= 2) {
            int moved = Math.min(distance, size - distance);
            int behind = (self + size - distance) % size;
            int ahead = (self + distance) % size;
            // A run of blocks that passes the last one goes on at the first.
            for (int wrap = 0; wrap <= size; wrap += size) {
                long start = Math.clamp((self - wrap) * block, 0, total);
                if (self + moved > wrap) {
                    member.batch()
                            .send(
                                    blocks,
                                    offset + start,
                                    Math.min((self + moved - wrap) * block, total) - start,
                                    behind);
                }
                start = Math.clamp((ahead - wrap) * block, 0, total);
                if (ahead + moved > wrap) {
                    member.batch()
                            .receive(
                                    blocks,
                                    offset + start,
                                    Math.min((ahead + moved - wrap) * block, total) - start,
                                    ahead);
                }
            }
            member.exchange();
        }
    }

    /**
     * Sends each member its block of the call's source, and returns scratch memory that starts with the blocks that came,
     * in rank order. A block travels the distance to its receiver in powers of two.
     *
     * @param total as in {@link #allGather}; short blocks travel padded
     */
    static Buffer allToAll(Call call, AlgorithmContext member, long block, long total) {
        int self = member.rank();
        int size = member.size();
        LocalOperations local = call.local();
        // The first half holds what a step sends and receives. The second holds the blocks in transit, by distance.
        Buffer scratch = member.scratch(call.type(), 2L * size * block);
        long transit = size * block;
        long own = Math.min(self * block, total);
        local.copy(call.source(), call.sourceOffset() + own, scratch, transit, total - own);
        local.copy(call.source(), call.sourceOffset(), scratch, transit + (size - self) * block, own);

        for (int distance = 1; distance < size; distance *= 2) {
            long packed = 0;
            for (int first = distance; first < size; first += 2 * distance) {
                long run = Math.min(distance, size - first) * block;
                local.copy(scratch, transit + first * block, scratch, packed, run);
                packed += run;
            }
            member.batch()
                    .send(scratch, 0, packed, (self + distance) % size)
                    .receive(scratch, packed, packed, (self + size - distance) % size);
            member.exchange();
            for (int first = distance; first < size; first += 2 * distance) {
                long run = Math.min(distance, size - first) * block;
                local.copy(scratch, packed, scratch, transit + first * block, run);
                packed += run;
            }
        }
        for (int distance = 0; distance < size; distance++) {
            local.copy(scratch, transit + distance * block, scratch, (self + size - distance) % size * block, block);
        }
        return scratch;
    }

    /** Returns the number of blocks that a member sends in {@link #allToAll}: one for each set bit of each distance. */
    static long blocksOfAllToAll(int members) {
        return IntStream.range(0, members).map(Integer::bitCount).sum();
    }
}
