package dev.muster.context;

import dev.muster.EvenSplit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Which member of a group holds which steps of a sequence. The sequence is cut into chunks, and a member's shard is its
 * chunks back to back. Chunks and shards may be empty. Immutable, and the same on every member.
 *
 * {@snippet :
 * Sharding sharding = Sharding.contiguous(128, cp.size()).packed(37, 51, 40);
 * }
 */
public final class Sharding {
    /**
     * Consecutive steps that one member holds.
     *
     * @param member the rank within the group that holds them
     * @param start the position of the first in the whole sequence
     * @param shardOffset the position of the first in the member's shard
     * @param length the number of steps
     */
    public record Chunk(int member, long start, long shardOffset, long length) {
        /** Returns the position in the whole sequence that follows the last step. */
        public long end() {
            return start + length;
        }
    }

    /**
     * The steps that a chunk and one of the packed sequences have in common; at least one.
     *
     * @param sequence the number of the packed sequence, from 0
     * @param steps where the steps are
     */
    public record Span(int sequence, Chunk steps) {}

    private final List<Chunk> chunks;
    private final List<List<Chunk>> chunksByMember;
    private final long[] shardLengths;

    /** Where each packed sequence starts, and last where the whole ends. */
    private final long[] edges;

    private final List<Span> spans;

    private Sharding(List<Chunk> chunks, int members, long[] edges) {
        this.chunks = List.copyOf(chunks);
        this.edges = edges;
        List<List<Chunk>> owned = new ArrayList<>();
        IntStream.range(0, members).forEach(_ -> owned.add(new ArrayList<>()));
        shardLengths = new long[members];
        for (Chunk chunk : chunks) {
            owned.get(chunk.member()).add(chunk);
            shardLengths[chunk.member()] += chunk.length();
        }
        chunksByMember = owned.stream().map(List::copyOf).toList();
        spans = cutAtEdges(chunks, edges);
    }

    /** Gives each member one chunk, in rank order. If the length does not divide, the first get one step more. */
    public static Sharding contiguous(long length, int members) {
        checkSizes(length, members);
        return ofLengths(EvenSplit.of(length, members).counts());
    }

    /** Gives member r one chunk of {@code lengths[r]} steps, in rank order. */
    public static Sharding ofLengths(long... lengths) {
        for (long length : lengths) {
            checkSizes(length, lengths.length);
        }
        checkSizes(0, lengths.length);
        return of(lengths, IntStream.range(0, lengths.length).toArray(), lengths.length);
    }

    /**
     * Balances the work of causal attention: of 2n chunks, member r gets chunk r and chunk 2n - 1 - r. Shards differ by
     * at most one step.
     */
    public static Sharding zigzag(long length, int members) {
        checkSizes(length, members);
        int count = Math.multiplyExact(2, members);
        int[] owners =
                IntStream.range(0, count).map(i -> Math.min(i, count - 1 - i)).toArray();
        return of(EvenSplit.of(length, count).counts(), owners, members);
    }

    private static Sharding of(long[] lengths, int[] owners, int members) {
        List<Chunk> chunks = new ArrayList<>();
        long[] held = new long[members];
        long start = 0;
        for (int i = 0; i < lengths.length; i++) {
            chunks.add(new Chunk(owners[i], start, held[owners[i]], lengths[i]));
            held[owners[i]] += lengths[i];
            start = Math.addExact(start, lengths[i]);
        }
        return new Sharding(chunks, members, new long[] {0, start});
    }

    private static void checkSizes(long length, int members) {
        if (length < 0 || members < 1) {
            throw new IllegalArgumentException("cannot give " + length + " steps to " + members
                    + " members; a length is 0 or more, and a group has at least one member");
        }
    }

    private static List<Span> cutAtEdges(List<Chunk> chunks, long[] edges) {
        List<Span> spans = new ArrayList<>();
        int sequence = 0;
        for (Chunk chunk : chunks) {
            for (long start = chunk.start(); start < chunk.end(); ) {
                while (edges[sequence + 1] <= start) {
                    sequence++;
                }
                long end = Math.min(chunk.end(), edges[sequence + 1]);
                long offset = chunk.shardOffset() + start - chunk.start();
                spans.add(new Span(sequence, new Chunk(chunk.member(), start, offset, end - start)));
                start = end;
            }
        }
        return List.copyOf(spans);
    }

    /**
     * Returns the same chunks, over independent sequences that lie back to back. Neither a halo nor the state of a scan
     * crosses from one into the next.
     *
     * @throws IllegalArgumentException unless the lengths add up to {@link #length()}
     */
    public Sharding packed(long... sequenceLengths) {
        long[] starts = new long[sequenceLengths.length + 1];
        boolean valid = true;
        for (int i = 0; valid && i < sequenceLengths.length; i++) {
            valid = sequenceLengths[i] >= 0 && sequenceLengths[i] <= length() - starts[i];
            starts[i + 1] = starts[i] + sequenceLengths[i];
        }
        if (!valid || starts[sequenceLengths.length] != length()) {
            throw new IllegalArgumentException("the lengths of packed sequences must be 0 or more and add up to "
                    + length() + ", but are " + Arrays.toString(sequenceLengths));
        }
        return new Sharding(chunks, memberCount(), starts);
    }

    /** Returns the number of members. */
    public int memberCount() {
        return shardLengths.length;
    }

    /** Returns the number of steps in all shards together. */
    public long length() {
        return edges[edges.length - 1];
    }

    /** Returns the number of steps in a member's shard. */
    public long length(int member) {
        return shardLengths[Objects.checkIndex(member, memberCount())];
    }

    /** Returns the number of packed sequences, which is 1 unless {@link #packed} said otherwise. */
    public int sequenceCount() {
        return edges.length - 1;
    }

    /**
     * Returns the position at which a packed sequence starts; for {@link #sequenceCount()}, that at which the last
     * ends.
     */
    public long sequenceStart(int sequence) {
        return edges[Objects.checkIndex(sequence, edges.length)];
    }

    /** Returns all chunks, in the order of the sequence. */
    public List<Chunk> chunks() {
        return chunks;
    }

    /** Returns a member's chunks, in the order of the sequence and of its shard. */
    public List<Chunk> chunks(int member) {
        return chunksByMember.get(member);
    }

    /** Returns all chunks cut at the edges of the packed sequences, in the order of the sequence. */
    public List<Span> spans() {
        return spans;
    }

    /** Returns the sharding, among the same members, of a sequence that has one step for each of the chosen spans. */
    Sharding ofSpans(Predicate<Span> chosen) {
        long[] counts = new long[chunks.size()];
        int chunk = 0;
        for (Span span : spans) {
            while (chunks.get(chunk).end() <= span.steps().start()) {
                chunk++;
            }
            counts[chunk] += chosen.test(span) ? 1 : 0;
        }
        return of(counts, chunks.stream().mapToInt(Chunk::member).toArray(), memberCount());
    }

    @Override
    public String toString() {
        return length() + " steps in shards of " + Arrays.toString(shardLengths);
    }
}
