package dev.muster.it.soak;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * A series of calls in one group.
 *
 * @param inWorld whether the group is the world, which stays open for as long as the rank
 * @param largestBytes about the most that a buffer holds
 * @param closes whether the members close the group afterwards
 */
record CallSeries(List<Integer> members, boolean inWorld, long seed, int calls, long largestBytes, boolean closes) {
    /** Draws series that go on side by side, and that each rank is in one of. All ranks draw the same. */
    static List<CallSeries> drawRound(SplittableRandom random, int worldSize, long mostCalls) {
        List<Integer> ranks =
                new ArrayList<>(IntStream.range(0, worldSize).boxed().toList());
        if (random.nextInt(3) == 0) {
            return List.of(draw(random, ranks, true, mostCalls));
        }
        Collections.shuffle(ranks, random);
        int cut = random.nextInt(worldSize);
        CallSeries rest = draw(random, ranks.subList(cut, worldSize), false, mostCalls);
        return cut == 0 ? List.of(rest) : List.of(draw(random, ranks.subList(0, cut), false, mostCalls), rest);
    }

    /** Large calls are few, as they take most of the time. The largest span several chunks of an all-reduce. */
    private static CallSeries draw(SplittableRandom random, List<Integer> members, boolean inWorld, long mostCalls) {
        int weight = random.nextInt(16);
        long largestBytes = weight == 0 ? 4 << 20 : weight < 4 ? 1 << 20 : 32 << 10;
        int calls = members.size() == 1 ? 8 : weight == 0 ? 24 : weight < 4 ? 48 : 512;
        boolean closes = !inWorld && random.nextInt(4) > 0;
        return new CallSeries(
                List.copyOf(members),
                inWorld,
                random.nextLong(),
                (int) Math.min(calls, mostCalls),
                largestBytes,
                closes);
    }

    /** Returns the operations that count: a group of one never reaches the backend. */
    long operations() {
        return members.size() == 1 ? 0 : calls + ControlCalls.CALLS;
    }
}
