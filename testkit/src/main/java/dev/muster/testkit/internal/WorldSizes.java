package dev.muster.testkit.internal;

import static org.junit.jupiter.api.Assumptions.abort;

import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Chooses among the sizes of world that a backend can be tested in. */
final class WorldSizes {
    private final NavigableSet<Integer> allowed;

    WorldSizes(Set<Integer> allowed) {
        this.allowed = new TreeSet<>(allowed);
    }

    /** Returns three sizes at most: all if they are so few, and else one up to 2, one up to 5 and one beyond. */
    List<Integer> spread(RandomGenerator random) {
        if (allowed.size() <= 3) {
            return List.copyOf(allowed);
        }
        return Stream.of(allowed.headSet(3), allowed.subSet(3, 6), allowed.tailSet(6))
                .filter(band -> !band.isEmpty())
                .map(band -> List.copyOf(band).get(random.nextInt(band.size())))
                .toList();
    }

    /** Returns the size nearest to 2, and one of the larger, which successive turns go through. */
    List<Integer> pairAndOneMore(long turn) {
        int pair = nearest(2);
        List<Integer> larger = List.copyOf(allowed.tailSet(pair, false));
        return larger.isEmpty() ? List.of(pair) : List.of(pair, larger.get(Math.floorMod(turn, larger.size())));
    }

    /** Returns a size; successive turns go through all. */
    int inTurn(long turn) {
        return List.copyOf(allowed).get(Math.floorMod(turn, allowed.size()));
    }

    /** Returns the nearest that is allowed to each of some sizes, without repeats. */
    List<Integer> nearestTo(int... wanted) {
        return IntStream.of(wanted).map(this::nearest).distinct().boxed().toList();
    }

    /** Returns the smallest size that holds as many ranks as wanted, or else the largest. */
    int nearest(int wanted) {
        return Optional.ofNullable(allowed.ceiling(wanted)).orElseGet(allowed::last);
    }

    /** Skips the rule unless some world has so many ranks. */
    void assumeAtLeast(int ranks) {
        if (allowed.last() < ranks) {
            abort("the rule needs " + ranks + " ranks, but the world sizes are " + allowed);
        }
    }
}
