package dev.muster.internal.mapping;

import static java.util.stream.Collectors.joining;

import dev.muster.provider.PlanException.Problem;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Sizes that must multiply to a total. The first that is left out takes what the given ones leave, and any later one
 * is 1.
 *
 * @param key the path of the section that holds the sizes
 * @param subject what messages call that section
 */
record Factorization(String key, String subject, List<Factor> factors, Total total) {
    record Factor(String name, OptionalInt size) {
        int sizeOrOne() {
            return size.orElse(1);
        }

        @Override
        public String toString() {
            return name + "=" + sizeOrOne();
        }
    }

    /** The ranks to divide; {@code stated} is false for the world of one rank that stands in for a missing size. */
    record Total(String name, int ranks, boolean stated) {
        @Override
        public String toString() {
            return name + "=" + ranks;
        }
    }

    /** Returns every factor's size, or adds a problem and returns none. */
    List<Integer> resolve(List<Problem> problems) {
        if (!fits(product())) {
            problems.add(refusal());
            return List.of();
        }
        int left = (int) (total.ranks() / product());
        List<Integer> sizes = new ArrayList<>();
        for (Factor factor : factors) {
            sizes.add(factor.size().orElse(left));
            if (factor.size().isEmpty()) {
                left = 1;
            }
        }
        return sizes;
    }

    private List<Factor> given() {
        return factors.stream().filter(factor -> factor.size().isPresent()).toList();
    }

    private boolean allGiven() {
        return given().size() == factors.size();
    }

    /** Returns the product of the given sizes. It cannot overflow: there are at most three, each at most 2^20. */
    private long product() {
        return factors.stream().mapToLong(Factor::sizeOrOne).reduce(1, Math::multiplyExact);
    }

    private boolean fits(long product) {
        return allGiven() ? product == total.ranks() : total.ranks() % product == 0;
    }

    private Problem refusal() {
        List<Factor> given = given();
        Factor blamed = given.stream()
                .filter(factor -> total.ranks() % factor.sizeOrOne() != 0)
                .findFirst()
                .orElse(given.getFirst());
        String sizes = subject + " " + given.stream().map(Factor::toString).collect(joining(" * "))
                + (given.size() > 1 ? " = " + product() : "");
        String fault = total.stated()
                ? (allGiven() ? " is not " : " does not divide ") + total + "; " + remedy()
                : " needs more than one rank, and world_size is not given; set cluster.world_size to " + product()
                        + (allGiven() ? "" : " or a multiple of it");
        return new Problem(key + "." + blamed.name(), sizes + fault);
    }

    /** Returns the changes to a single size that would work, or else the values that each size may take. */
    private String remedy() {
        List<String> changes = new ArrayList<>();
        for (Factor factor : given()) {
            long others = product() / factor.sizeOrOne();
            List<Integer> working =
                    divisors().filter(size -> fits(size * others)).boxed().toList();
            if (!working.isEmpty()) {
                changes.add(factor.name() + " can be " + alternatives(working));
            }
        }
        return changes.isEmpty()
                ? "each can be " + alternatives(divisors().boxed().toList()) + ", and their product must "
                        + (allGiven() ? "be " : "divide ") + total.ranks()
                : String.join("; or ", changes);
    }

    private IntStream divisors() {
        return IntStream.rangeClosed(1, total.ranks()).filter(size -> total.ranks() % size == 0);
    }

    private static String alternatives(List<Integer> values) {
        String head =
                values.stream().limit(values.size() - 1).map(String::valueOf).collect(joining(", "));
        return (head.isEmpty() ? "" : head + " or ") + values.getLast();
    }
}
