package dev.muster.testkit.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A run of one member's destination, and where its elements come from. A list of moves is all that a call means.
 *
 * @param from the member whose source is copied, or {@link #EVERYONE} for the reduction of all sources
 */
record DataMovement(int from, long sourcePosition, int to, long destinationPosition, long count) {
    static final int EVERYONE = -1;

    /** How many elements one member has for another. */
    @FunctionalInterface
    interface Counts {
        long between(int from, int to);
    }

    /** Defines the collective operations. Moves are listed by destination, and within one by source. */
    static List<DataMovement> of(CallForm form, int size, int root, Counts counts) {
        long count = counts.between(0, 0);
        return switch (form) {
            case ALL_REDUCE -> each(size, to -> new DataMovement(EVERYONE, 0, to, 0, count));
            case REDUCE -> List.of(new DataMovement(EVERYONE, 0, root, 0, count));
            case BROADCAST -> each(size, to -> new DataMovement(root, 0, to, 0, count));
            case GATHER -> each(size, from -> new DataMovement(from, 0, root, from * count, count));
            case SCATTER -> each(size, to -> new DataMovement(root, to * count, to, 0, count));
            case REDUCE_SCATTER, UNEVEN_REDUCE_SCATTER ->
                each(size, to -> new DataMovement(EVERYONE, sentBefore(counts, 0, to), to, 0, counts.between(0, to)));
            case ALL_GATHER, UNEVEN_ALL_GATHER -> pairs(size, (from, _) -> counts.between(0, from), (_, _) -> 0);
            case ALL_TO_ALL, UNEVEN_ALL_TO_ALL -> pairs(size, counts, (from, to) -> sentBefore(counts, from, to));
            case SEND_AND_RECEIVE, BATCH -> throw new IllegalArgumentException(form + " has no fixed pattern");
        };
    }

    private static List<DataMovement> each(int size, IntFunction<DataMovement> move) {
        return IntStream.range(0, size).mapToObj(move).toList();
    }

    private static List<DataMovement> pairs(int size, Counts counts, Counts sourcePositions) {
        List<DataMovement> moves = new ArrayList<>();
        for (int to = 0; to < size; to++) {
            long filled = 0;
            for (int from = 0; from < size; from++) {
                moves.add(new DataMovement(
                        from, sourcePositions.between(from, to), to, filled, counts.between(from, to)));
                filled += counts.between(from, to);
            }
        }
        return moves;
    }

    private static long sentBefore(Counts counts, int from, int to) {
        return IntStream.range(0, to)
                .mapToLong(earlier -> counts.between(from, earlier))
                .sum();
    }

    boolean reads(int member) {
        return from == member || from == EVERYONE;
    }

    @Override
    public String toString() {
        return (from == EVERYONE ? "all" : from) + ">" + to + ":" + count;
    }
}
