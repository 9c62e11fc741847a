package dev.muster.cli.internal.trace;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The calls of all ranks, on one clock and in the order of their starts.
 *
 * @param shifts for each rank, what was added to its times
 */
record Timeline(List<RecordedCall> calls, SortedMap<Integer, Long> shifts) {
    private record CallId(String groupId, long sequence) {}

    /** The least and the most that may be added to a rank's times. */
    private record Bounds(long least, long most) {
        Bounds and(Bounds other) {
            return new Bounds(Math.max(least, other.least), Math.min(most, other.most));
        }
    }

    /**
     * Merges calls. The clocks of two hosts differ, which shows when an all-reduce or a barrier seems to end on one before it
     * has begun on the other. Each rank's times are moved by the least amount that removes this, so on one host they stay.
     */
    static Timeline of(Collection<RecordedCall> recorded) {
        Collection<List<RecordedCall>> synchronizing =
                collectives(recorded.stream().filter(RecordedCall::synchronizes));
        SortedSet<Integer> unplaced =
                recorded.stream().map(RecordedCall::rank).collect(Collectors.toCollection(TreeSet::new));
        SortedMap<Integer, Long> shifts = new TreeMap<>();
        while (!unplaced.isEmpty()) {
            Map<Integer, Bounds> next = boundsOfNeighbours(synchronizing, shifts);
            if (next.isEmpty()) {
                shifts.put(unplaced.getFirst(), 0L);
            }
            // A clock that drifts leaves no amount that suits all calls, and then the middle is the best.
            next.forEach((rank, bounds) -> shifts.put(
                    rank,
                    bounds.least() <= bounds.most()
                            ? Math.clamp(0, bounds.least(), bounds.most())
                            : (bounds.least() + bounds.most()) / 2));
            unplaced.removeAll(shifts.keySet());
        }
        return new Timeline(
                recorded.stream()
                        .map(call -> call.shifted(shifts.getOrDefault(call.rank(), 0L)))
                        .sorted(Comparator.comparingLong(RecordedCall::start))
                        .toList(),
                shifts);
    }

    /** Returns the bounds of the ranks that have made calls together with those whose shifts are known. */
    private static Map<Integer, Bounds> boundsOfNeighbours(
            Collection<List<RecordedCall>> collectives, Map<Integer, Long> shifts) {
        Map<Integer, Bounds> bounds = new HashMap<>();
        for (List<RecordedCall> parts : collectives) {
            for (RecordedCall known : parts) {
                Long shift = shifts.get(known.rank());
                if (shift == null) {
                    continue;
                }
                for (RecordedCall other : parts) {
                    if (!shifts.containsKey(other.rank())) {
                        bounds.merge(
                                other.rank(),
                                new Bounds(known.start() + shift - other.end(), known.end() + shift - other.start()),
                                Bounds::and);
                    }
                }
            }
        }
        return bounds;
    }

    /** Returns each collective call as its members' parts of it. */
    Collection<List<RecordedCall>> collectives() {
        return collectives(calls.stream().filter(RecordedCall::isCollective));
    }

    private static Collection<List<RecordedCall>> collectives(Stream<RecordedCall> calls) {
        return calls.collect(Collectors.groupingBy(call -> new CallId(call.groupId(), call.sequence())))
                .values();
    }
}
