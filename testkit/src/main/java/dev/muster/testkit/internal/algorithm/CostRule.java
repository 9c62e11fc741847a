package dev.muster.testkit.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.Operation;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Compares an algorithm's stated cost with the counted one, for many sizes of group and of call. */
public final class CostRule {
    private static final List<Integer> GROUP_SIZES =
            List.of(2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 32, 64, 100, 255, 256);
    private static final List<Long> BLOCK_LENGTHS = List.of(1L, 100L, 4099L, 300_000L);
    private static final long MOST_ELEMENTS = 2 << 20;

    /** A call with more messages than this in all would take long to count. */
    private static final long MOST_MESSAGES = 150_000;

    private CostRule() {}

    /** Fails if the algorithm deadlocks, costs more than it states, or applies to no call at all. */
    public static void check(CollectiveAlgorithm algorithm) {
        List<DryCall.Shape> shapes = GROUP_SIZES.stream()
                .flatMap(CostRule::shapes)
                .filter(algorithm::appliesTo)
                .filter(shape -> algorithm.cost(shape).messages() * shape.members() <= MOST_MESSAGES)
                .toList();
        assertThat(shapes)
                .as("the calls to which '%s' applies", algorithm.name())
                .isNotEmpty();
        DryRun run = new DryRun(MOST_ELEMENTS);
        for (DryCall.Shape shape : shapes) {
            CollectiveAlgorithm.Cost stated = algorithm.cost(shape);
            CollectiveAlgorithm.Cost counted = run.count(algorithm, shape);
            if (counted.steps() > stated.steps()
                    || counted.messages() > stated.messages()
                    || counted.bytes() > stated.bytes()) {
                throw new AssertionError(
                        "'" + algorithm.name() + "' states " + stated + " but takes " + counted + " for " + shape);
            }
        }
    }

    private static Stream<DryCall.Shape> shapes(int members) {
        List<DryCall.Shape> shapes = new ArrayList<>();
        for (List<List<Integer>> hosts : placements(members)) {
            shapes.add(new DryCall.Shape(Operation.BARRIER, members, 0, hosts));
            for (Operation operation :
                    EnumSet.complementOf(EnumSet.of(Operation.BARRIER, Operation.REGISTER, Operation.EXCHANGE))) {
                BLOCK_LENGTHS.stream()
                        .map(block -> new DryCall.Shape(operation, members, block, hosts))
                        .filter(shape -> shape.count() <= MOST_ELEMENTS)
                        .forEach(shapes::add);
            }
        }
        return shapes.stream();
    }

    /** Returns a flat group, and the members on hosts of 2 or 8, where the last host may have fewer. */
    private static List<List<List<Integer>>> placements(int members) {
        if (members == 2) {
            return List.of(List.of());
        }
        List<List<Integer>> hosts = IntStream.range(0, members)
                .boxed()
                .gather(Gatherers.windowFixed(members > 16 ? 8 : 2))
                .toList();
        return List.of(List.of(), hosts);
    }
}
